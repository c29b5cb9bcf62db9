package reconcile_test

import (
	"fmt"
	"net"
	"strings"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

func lockedOut() []scenario {
	return []scenario{
		{"lockout", revertLands},
		{"lockout-restart", revertLandsAfterRestart},
		{"lockout-apply", revertLandsByApply},
		{"lockout-label", revertLandsPastItsOwnPolicy},
		{"lockout-hung", revertLandsPastHungWebhook},
		{"namespace-deleted", inventoryOutlivesNamespace},
	}
}

// denyingPolicy refuses writes to some resources in one namespace.
func denyingPolicy(namespace, resources string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: need-team}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}]},
  validations: [{expression: "request.namespace != '%s'", message: needs a team}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: need-team}, spec: {policyName: need-team, validationActions: [Deny]}}
`, resources, namespace)
}

// deadWebhook guards some resources in Exclave's namespace, at a loopback port where nothing listens.
func deadWebhook(kind, resources string) string {
	return webhookAt(fmt.Sprint("127.0.0.1:", lab.FreePorts(1)[0]), kind, resources)
}

func webhookAt(address, kind, resources string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: engine}, webhooks: [{
  name: engine.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://%s"}, timeoutSeconds: 3,
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
  rules: [{apiGroups: ["*"], apiVersions: [v1], resources: [%s], operations: [CREATE, UPDATE]}]}]}
`, kind, address, system, resources)
}

// awaitRefusal waits until a write of this kind to Exclave's namespace is refused.
func (s *scene) awaitRefusal(kind ...string) {
	s.Helper()
	s.eventually("admission to be in force", func() error {
		result := s.a.Kubectl(s, append(append([]string{"-n", system, "create"}, kind...), "probe", "--dry-run=server")...)
		return equal(result.Err() != nil, true)
	})
}

func (s *scene) awaitFallback(reconciler *lab.Process) {
	s.Helper()
	s.eventually("the fallback lock", func() error { return has(reconciler.Log(), "took the fallback lock") })
}

func (s *scene) awaitRefused(cause string) {
	s.Helper()
	s.eventually("status to name "+cause, func() error { return has(s.exclave("status").Stdout, "False", "Refused", cause) })
	s.exclave("status").Exits(s, 1)
}

// awaitRecovery waits until the state is stored as usual, and no fallback is left.
func (s *scene) awaitRecovery(revision string) {
	s.Helper()
	s.awaitReady(revision, s.a)
	s.exclave("status").OK(s)
	s.exclave("diff").OK(s)
	if left := s.a.Kubectl(s, "get", "validatingadmissionpolicybindings", "-o", "name").OK(s); strings.Contains(left, "-fallback") {
		s.Errorf("left over: %s", left)
	}
}

func (s *scene) revert(paths ...string) string {
	return "main@sha1:" + s.git.Commit(s, nil, paths...)
}

// statusReader returns a kubeconfig that may only read ConfigMaps and Leases in Exclave's namespace.
func (s *scene) statusReader() string {
	s.a.Kubectl(s, "-n", system, "create", "role", "reader", "--verb=get,list", "--resource=configmaps,leases").OK(s)
	s.a.Kubectl(s, "-n", system, "create", "rolebinding", "reader", "--role=reader", "--user=reader").OK(s)
	config, err := clientcmd.LoadFromFile(s.lab.AdminKubeconfig)
	s.must(err)
	config.AuthInfos[config.Contexts["a"].AuthInfo].Impersonate = "reader"
	path := s.file("")
	s.must(clientcmd.WriteToFile(*config, path))
	return path
}

func revertLands(s *scene) {
	s.commit(s.fleet(specs{"a": ""}))
	s.reconcile()
	s.awaitValue(s.a, "anchor", "here")
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few, namespace: " + system + "}, spec: {hard: {secrets: 1}}}\n"
	secret, reader := []string{"secret", "generic"}, s.statusReader()
	for _, test := range []struct {
		guard, cause string
		probe        []string
		// narrowed, if set, takes the guard's place instead of a revert.
		narrowed string
	}{
		{guard: denyingPolicy(system, "secrets"), cause: "need-team", probe: secret, narrowed: denyingPolicy("elsewhere", "secrets")},
		{guard: deadWebhook("Validating", "configmaps"), cause: "engine.example.com", probe: []string{"configmap"}},
		{guard: deadWebhook("Mutating", `"*"`), cause: "engine.example.com", probe: secret},
		{guard: quota, cause: "quota: few", probe: secret},
	} {
		s.commit(gitserver.Files{"a/guard.yaml": test.guard})
		if test.guard == quota {
			// There is no controller to count what the quota has used.
			s.eventually("the quota", func() error {
				return s.a.Kubectl(s, "-n", system, "patch", "quota", "few", "--subresource=status", "-p", `{"status":{"hard":{"secrets":1},"used":{"secrets":1}}}`).Err()
			})
		}
		s.awaitRefusal(test.probe...)
		s.commit(gitserver.Files{"a/later.yaml": s.configMap("later", "1")})
		s.awaitValue(s.a, "later", "1")
		s.awaitRefused(test.cause)
		if !strings.Contains(test.guard, `resources: ["*"]`) {
			s.eventually("a reader of the namespace alone to see it", func() error { return has(s.exclave("status", "--kubeconfig", reader).Stdout, "Refused", test.cause) })
		}
		s.delete(s.a, "anchor")
		s.awaitValue(s.a, "anchor", "here")

		if test.narrowed != "" {
			s.awaitRecovery(s.commit(gitserver.Files{"a/guard.yaml": test.narrowed}))
		}
		s.awaitRecovery(s.revert("a/guard.yaml", "a/later.yaml"))
		s.expectValue(s.a, "later", absent)
	}
}

// revertLandsAfterRestart has the ConfigMap, the Secrets and the Lease all refused.
func revertLandsAfterRestart(s *scene) {
	s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/guard.yaml": denyingPolicy(system, `"*"`)})
	first := s.reconcile()
	s.awaitRefusal("configmap")
	s.awaitFallback(first)
	s.commit(gitserver.Files{"a/later.yaml": s.configMap("later", "1")})
	s.awaitValue(s.a, "later", "1")
	second := s.reconcile()
	second.AwaitLog(s, "standing by")
	first.Kill()

	s.delete(s.a, "later")
	s.awaitValue(s.a, "later", "1")
	s.awaitRefused("need-team")
	s.expect(s.exclave("status").Stdout, fmt.Sprintf("_%d_", second.PID()))
	second.Signal(syscall.SIGTERM)
	second.Wait(s)

	reverted := s.revert("a/guard.yaml", "a/later.yaml")
	s.reconcile()
	s.awaitRecovery(reverted)
	// Only the fallback record ever listed it.
	s.expectValue(s.a, "later", absent)
}

func revertLandsByApply(s *scene) {
	s.commit(s.fleet(specs{"a": ""}))
	s.exclave("apply").OK(s)
	s.commit(gitserver.Files{"a/guard.yaml": deadWebhook("Validating", "configmaps, secrets, leases")})
	s.exclave("apply", "--lease-duration=4s")
	s.awaitRefusal("configmap")
	s.commit(gitserver.Files{"a/later.yaml": s.configMap("later", "1")})
	s.expect(s.exclave("apply", "--lease-duration=4s").Exits(s, 1).Stdout, "a: Refused", "1 created", "engine.example.com")

	reverted := s.revert("a/guard.yaml", "a/later.yaml")
	s.expect(s.exclave("apply", "--lease-duration=4s").OK(s), "a: Ready", "2 deleted")
	s.awaitRecovery(reverted)
}

// revertLandsPastItsOwnPolicy reverts a label together with the policy that demands it.
func revertLandsPastItsOwnPolicy(s *scene) {
	account := func(labels string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: canary, namespace: %s, labels: {%s}}}\n", s.name, labels)
	}
	policy := strings.Replace(denyingPolicy(s.name, "serviceaccounts"), "request.namespace !=", "has(object.metadata.labels) && 'team' in object.metadata.labels || request.namespace !=", 1)
	s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/canary.yaml": account("team: shop") + "---\n" + policy})
	s.exclave("apply").OK(s)
	s.eventually("the policy to be in force", func() error {
		return has(s.a.Kubectl(s, "-n", s.name, "create", "serviceaccount", "probe", "--dry-run=server").Stderr, "needs a team")
	})
	s.commit(gitserver.Files{"a/canary.yaml": account("")})
	s.expect(s.exclave("apply").OK(s), "a: Ready", "1 updated", "2 deleted")
}

// revertLandsPastHungWebhook has a webhook that takes longer to fail than a write of the Lease may.
func revertLandsPastHungWebhook(s *scene) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer func() { _ = silent.Close() }()
	hung := webhookAt(silent.Addr().String(), "Validating", "leases")
	s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/guard.yaml": hung})
	s.awaitFallback(s.reconcile())
	s.awaitRefused("engine.example.com")
	s.awaitRecovery(s.revert("a/guard.yaml"))
}

// emptyNamespace and finishNamespace do the work of the namespace controller, which the lab lacks.
func (s *scene) emptyNamespace() {
	s.a.Kubectl(s, "-n", system, "delete", "leases,secrets,configmaps", "--all", "--wait=false").OK(s)
}

func (s *scene) finishNamespace() {
	namespaces := s.a.Clientset.CoreV1().Namespaces()
	namespace, err := namespaces.Get(s.Context(), system, metav1.GetOptions{})
	s.must(err)
	namespace.Spec.Finalizers = nil
	_, err = namespaces.Finalize(s.Context(), namespace, metav1.UpdateOptions{})
	s.must(err)
}

func inventoryOutlivesNamespace(s *scene) {
	const rewritten = "written again"
	revision := s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/one.yaml": s.configMap("one", "1"), "a/two.yaml": s.configMap("two", "2")})
	reconciler := s.reconcile("--in-cluster=a", "--kubeconfig", s.lab.Kubeconfig)
	s.awaitReady(revision, s.a)
	s.a.Kubectl(s, "delete", "namespace", system, "--wait=false").OK(s)
	s.emptyNamespace()
	s.awaitFallback(reconciler)
	s.awaitRefused("being terminated")
	s.delete(s.a, "anchor")
	s.awaitValue(s.a, "anchor", "here")
	s.must(equal(strings.Contains(reconciler.Log(), rewritten), false))

	// Without Git, only memory can explain the state's return.
	s.git.Stop()
	s.finishNamespace()
	s.awaitReady(revision, s.a)
	reconciler.AwaitLog(s, rewritten)
	s.git.Restart(s)
	s.awaitRecovery(s.revert("a/one.yaml"))
	s.expectValue(s.a, "one", absent)

	// A reconciler that runs in the namespace is stopped before the state goes.
	s.a.Kubectl(s, "delete", "namespace", system, "--wait=false").OK(s)
	reconciler.Signal(syscall.SIGTERM)
	reconciler.Wait(s)
	s.emptyNamespace()
	s.finishNamespace()
	s.revert("a/two.yaml")
	s.expect(s.exclave("apply").OK(s), "1 deleted")
	s.expectValue(s.a, "two", absent)
}
