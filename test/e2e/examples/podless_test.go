package examples

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

const arbitraryUser = 1000680000

// likeOpenShift chooses the user of every pod that names none, as OpenShift's admission does.
var likeOpenShift = fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: arbitrary-user}
spec:
  reinvocationPolicy: Never
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  matchConditions: [{name: names-no-user, expression: "!has(object.spec.securityContext.runAsUser)"}]
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >
        [JSONPatch{op: 'add', path: '/spec/securityContext/runAsUser', value: %[1]d},
         JSONPatch{op: 'add', path: '/spec/securityContext/fsGroup', value: %[1]d},
         JSONPatch{op: 'add', path: '/spec/securityContext/runAsGroup', value: 0}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: arbitrary-user}
spec: {policyName: arbitrary-user}
`, arbitraryUser)

func TestPodless(t *testing.T) {
	mutating := lab.MutatingPolicyFlags()
	l := lab.Up(t, lab.Options{Unrouted: true, Clusters: []lab.Spec{
		{Name: "front", NoNode: true}, {Name: "tools", APIServerFlags: mutating}, {Name: "workers", APIServerFlags: mutating},
	}})
	e := publish(t, l, "podless")
	for _, cluster := range []string{"tools", "workers"} {
		l.Cluster(cluster).Apply(t, likeOpenShift)
	}
	for _, cluster := range []string{"tools", "workers"} {
		e.awaitOutput(t, cluster, "0", "run", "trial", "--image="+lab.BusyboxImage, "--dry-run=server", "-o", "jsonpath={.spec.securityContext.runAsGroup}")
	}
	e.follow(t, "Install")
	e.awaitReady(t, e.Git.Head(t), "front", "tools", "workers")
	e.follow(t, "Run a Job")

	for cluster, want := range map[string][]string{"front": nil, "tools": {"agent", "reconciler"}, "workers": {"relay"}} {
		e.awaitOutput(t, cluster, "", "get", "crds", "-o", "name")
		e.awaitOutput(t, cluster, "restricted", "get", "namespace", "exclave-system", "-o", `jsonpath={.metadata.labels.pod-security\.kubernetes\.io/enforce}`)
		lab.Eventually(t, "Exclave's pods in "+cluster, func() error { return podlessCheckPods(t, l.Cluster(cluster), want) })
	}
}

// podlessCheckPods wants no pod but the report's and Exclave's own. Those must be in
// the restricted namespace, with these containers, and run as the arbitrary user.
func podlessCheckPods(t *testing.T, c *lab.Cluster, want []string) error {
	var pods corev1.PodList
	must.Succeed(t, json.Unmarshal([]byte(c.Kubectl(t, "get", "pods", "--all-namespaces", "-o", "json").OK(t)), &pods))
	var got []string
	for _, pod := range pods.Items {
		if pod.Namespace == "batch" && pod.Labels["job-name"] != "" {
			continue
		}
		if user := pod.Spec.SecurityContext.RunAsUser; pod.Namespace != "exclave-system" || user == nil || *user != arbitraryUser {
			return fmt.Errorf("%s/%s has %v", pod.Namespace, pod.Name, pod.Spec.SecurityContext)
		}
		if err := Ready(&pod); err != nil {
			return err
		}
		for i, container := range pod.Spec.Containers {
			if restarts := pod.Status.ContainerStatuses[i].RestartCount; container.SecurityContext.RunAsUser != nil || restarts > 0 {
				return fmt.Errorf("%s has %v, and has restarted %d times", pod.Name, container.SecurityContext, restarts)
			}
			got = append(got, container.Name)
		}
	}
	slices.Sort(got)
	return Want(slices.Equal(slices.Compact(got), want), "its containers are %s", strings.Join(got, ", "))
}
