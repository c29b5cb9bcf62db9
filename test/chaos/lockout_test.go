package chaos

import (
	"fmt"
	"time"

	"github.com/exclave-dev/exclave/test/faults"
)

const (
	admissionPolicy, policyBinding = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"
	// lockoutName names both.
	lockoutName = "lockout"
)

// lockout is a policy among one cluster's manifests that refuses writes of some kinds: those
// of Exclave's state or Lease, and of the other manifests. Its zero value is none.
type lockout struct{ cluster, resources string }

func (l lockout) manifests() string {
	return fmt.Sprintf(`---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [%[2]s, %[3]s]}]}
    resourceRules: [{apiGroups: ["", coordination.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%[4]s]}]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, lockoutName, system, apps, l.resources)
}

func isLockout(at id) bool {
	return at.name == lockoutName && (at.kind == admissionPolicy || at.kind == policyBinding)
}

// lockOut commits such a policy. Later commits keep it, until play finds its revert due.
func lockOut(w *world, s step) (string, func()) {
	w.repo.revertAt = time.Now().Add(s.lasts)
	resources := faults.Pick(s.dice, "secrets", "configmaps", "configmaps, secrets", "configmaps, secrets, leases")
	return w.repo.commit(s.dice, func(c *commit) { c.lockout = lockout{s.cluster, resources} }), nil
}

// revertLockout commits the policy's removal, if there is one, and changes no other manifest.
func (w *world) revertLockout() {
	next := w.repo.head()
	if next.lockout.cluster == "" {
		return
	}
	next.number, next.lockout = len(w.repo.pushes), lockout{}
	w.tell("reverting the policy: " + w.repo.publish(next, w.repo.Commit))
}
