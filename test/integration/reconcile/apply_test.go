package reconcile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

func applying() []scenario {
	return []scenario{
		{"diff-and-apply", diffAndApply},
		{"bad-input", badInput},
		{"unreachable", unreachableCluster},
		{"exec-plugin", execPlugin},
		{"foreign", foreignState},
		{"replicas", replicasAndHealth},
		{"immutable", immutableField},
		{"taints", taints},
		{"prune-guarded", pruneGuarded},
		{"prune-modes", pruneModes},
		{"prune-only-own", pruneOnlyOwn},
		{"damaged", damagedState},
		{"large-state", largeState},
		{"podinfo", podinfo},
		{"kube-prometheus", kubePrometheus},
	}
}

func diffAndApply(s *scene) {
	s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/one.yaml": s.configMap("one", "1"), "a/two.yaml": s.configMap("two", "2")})
	began := time.Now()
	s.expect(s.exclave("diff").Exits(s, 1).Stdout, "+ create ConfigMap "+s.name+"/one")
	s.must(equal(len(s.a.Audit(s, began).Writes().Where(func(r lab.Request) bool { return !r.DryRun })), 0))
	s.expect(s.exclave("apply").OK(s), "a: Ready", "3 created")
	s.must(equal(s.exclave("diff").OK(s), ""))

	s.git.Commit(s, gitserver.Files{"a/one.yaml": s.configMap("one", "first")}, "a/two.yaml")
	s.patch(s.a, "kubectl-edit", "anchor", `{"data":{"extra":"x"}}`)
	s.expect(s.exclave("diff").Exits(s, 1).Stdout, `data.value: "1" -> "first"`, `data.extra: "x" -> (none)`, "- prune  ConfigMap "+s.name+"/two")
	s.expect(s.exclave("diff", "-o", "json").Exits(s, 1).Stdout, `"action": "prune"`, `"path": "data.value"`)
	s.expect(s.exclave("apply").OK(s), "1 updated, 1 repaired, 1 deleted")
	s.exclave("diff").OK(s)

	began = time.Now()
	s.expect(s.exclave("apply", "-o", "json").OK(s), `"done": true`, `"updated": 0`)
	if writes := s.a.Audit(s, began).Writes(); len(writes) != len(writes.To("leases")) || len(writes) == 0 {
		s.Errorf("a second apply should write only its Lease:\n%s", writes)
	}
}

func badInput(s *scene) {
	s.commit(s.fleet(specs{"a": "prune: Gaurded", "b": "wave: soon"}))
	began := time.Now()
	s.expect(s.exclave("apply").Exits(s, 1).Stderr, "clusters/fleet.yaml:9:", `"Guarded"`, "clusters/fleet.yaml:14:")
	s.must(equal(len(s.a.Audit(s, began).By(lab.ExclaveUser)), 0))

	s.commit(s.fleet(specs{"a": "", "b": ""}), gitserver.Files{"a/one.yaml": s.configMap("one", "1")})
	s.exclave("apply").OK(s)
	s.commit(gitserver.Files{"a/one.yaml": "kind: [", "b/one.yaml": s.configMap("one", "2")})
	result := s.exclave("apply").Exits(s, 1)
	s.expect(result.Stdout, "a: BuildFailed", "b: Ready")
	s.expect(result.Stderr, "a/one.yaml:1:")
	s.expectValue(s.a, "one", "1")
	s.expectValue(s.b, "one", "2")

	s.commit(gitserver.Files{"a/one.yaml": s.configMap("one", "1") + "dtaa: {}\n---\n{apiVersion: example.com/v1, kind: Gadget, metadata: {name: g}}\n"})
	s.expect(s.exclave("apply").Exits(s, 1).Stdout, "a: ApplyFailed", ".dtaa: field not declared", "and 1 more")
	s.expect(s.exclave("apply", "--cluster", "aa").Exits(s, 2).Stderr, `no cluster "aa"`)
}

func unreachableCluster(s *scene) {
	s.commit(s.fleet(specs{"a": "", "b": "wave: 1", "c": "", "nowhere": "wave: 1"}))
	s.c.Proxy.Stall()
	s.expect(s.exclave("apply", "--timeout=1m").Exits(s, 1).Stdout,
		"a: Ready", "c: Unreachable", "no answer in", "b: Waiting", "waits for wave 0: c", `nowhere: Unreachable: the kubeconfig has no context "nowhere"`)
	s.expectValue(s.a, "anchor", "here")
	s.expectValue(s.b, "anchor", absent)
	s.expect(s.exclave("diff", "--timeout=4s").Exits(s, 2).Stderr, "cannot compare c")
	s.expect(s.exclave("status", "--timeout=4s").Exits(s, 1).Stdout, "Unreachable", "no answer in")
}

// editKubeconfig returns a copy of Exclave's kubeconfig with a change.
func (s *scene) editKubeconfig(path string, edit func(*clientcmdapi.Config)) string {
	config, err := clientcmd.LoadFromFile(s.lab.Kubeconfig)
	s.must(err)
	edit(config)
	s.must(clientcmd.WriteToFile(*config, path+".new"))
	s.must(os.Rename(path+".new", path))
	return path
}

func execPlugin(s *scene) {
	s.commit(s.fleet(specs{"east": "context: a"}))
	kubeconfig := s.editKubeconfig(filepath.Join(s.TempDir(), "config"), func(config *clientcmdapi.Config) {
		user := config.AuthInfos[config.Contexts["a"].AuthInfo]
		credential := fmt.Sprintf(`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`, user.Token)
		*user = clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", Command: "echo", Args: []string{credential}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}}
	})
	s.exclave("apply", "--kubeconfig", kubeconfig).OK(s)
	s.expectValue(s.a, "anchor", "here")
}

func foreignState(s *scene) {
	s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/one.yaml": s.configMap("one", "1")})
	s.exclave("apply").OK(s)
	s.commit(s.fleet(specs{"east": "context: a"}), gitserver.Files{"east/two.yaml": s.configMap("two", "2")})
	s.expect(s.exclave("apply").Exits(s, 1).Stdout, "east: Refused", "it holds the state of foreign/a", "--adopt")
	s.expectValue(s.a, "two", absent)
	s.exclave("apply", "--adopt").OK(s)
	s.expectValue(s.a, "two", "2")
	s.expectValue(s.a, "one", "1")
	s.exclave("apply").OK(s)
}

func (s *scene) replicas(c *lab.Cluster) string {
	return c.Kubectl(s, "-n", s.name, "get", "deployment", "web", "-o", "jsonpath={.spec.replicas}").OK(s)
}

// markHealthy stands in for the controller manager.
func (s *scene) markHealthy(c *lab.Cluster) {
	deployments := c.Clientset.AppsV1().Deployments(s.name)
	web, err := deployments.Get(s.Context(), "web", metav1.GetOptions{})
	s.must(err)
	status := fmt.Sprintf(`{"status":{"observedGeneration":%d,"replicas":%[2]d,"updatedReplicas":%[2]d,"readyReplicas":%[2]d,"availableReplicas":%[2]d,"conditions":[`+
		`{"type":"Available","status":"True"},{"type":"Progressing","status":"True","reason":"NewReplicaSetAvailable"}]}}`, web.Generation, *web.Spec.Replicas)
	_, err = deployments.Patch(s.Context(), "web", "application/merge-patch+json", []byte(status), metav1.PatchOptions{}, "status")
	s.must(err)
}

func replicasAndHealth(s *scene) {
	revision := s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/web.yaml": s.deployment("replicas: 5")})
	waiting := s.lab.StartExclave(s, "apply", s.git.URL)
	s.awaitState(s.a, "waits for health", func(state stored) bool { return strings.Contains(state.Status.Message, "Deployment") })
	s.must(equal(waiting.Exited(), false))
	s.markHealthy(s.a)
	s.must(equal(waiting.Wait(s), 0))
	s.awaitReady(revision, s.a)

	s.commit(gitserver.Files{"a/web.yaml": s.deployment("minReadySeconds: 1")})
	s.exclave("apply", "--wait=false").OK(s)
	s.expect(s.exclave("apply", "--timeout=6s").Exits(s, 1).Stdout, "a: Progressing", "Deployment replicas/web")
	s.must(equal(s.replicas(s.a), "5"))

	s.a.Kubectl(s, "-n", s.name, "patch", "deployment", "web", "-p",
		`{"spec":{"replicas":7,"template":{"spec":{"containers":[{"name":"web","env":[{"name":"DEBUG","value":"1"}]},{"name":"spy","image":"spy"}]}}}}`).OK(s)
	differences := s.exclave("diff").Exits(s, 1).Stdout
	s.expect(differences, "containers[name=spy]", "containers[name=web].env")
	if strings.Contains(differences, "replicas:") || strings.Contains(differences, "cpu") {
		s.Errorf("diff shows what apply leaves alone:\n%s", differences)
	}
	s.exclave("apply", "--wait=false").OK(s)
	s.must(equal(s.replicas(s.a), "7"))
	s.must(equal(s.a.Kubectl(s, "-n", s.name, "get", "deployment", "web", "-o", "jsonpath={..containers[*].name}{..env}").OK(s), "web"))
	s.exclave("diff").OK(s)
}

func immutableField(s *scene) {
	s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/one.yaml": s.configMap("one", "1") + "immutable: true\n", "a/two.yaml": s.configMap("two", "2")})
	s.exclave("apply").OK(s)
	before := s.get(s.a, "one")
	s.git.Commit(s, gitserver.Files{"a/one.yaml": s.configMap("one", "2") + "immutable: true\n"}, "a/two.yaml")
	s.expect(s.exclave("diff").Exits(s, 1).Stdout, "would refuse")
	s.expect(s.exclave("apply").Exits(s, 1).Stdout, "ApplyFailed", "immutable")
	s.must(equal(s.get(s.a, "one").ResourceVersion, before.ResourceVersion))
	s.expectValue(s.a, "two", "2")
}

func taints(s *scene) {
	peering := func(taint string) gitserver.Files {
		return s.fleet(specs{"a": "", "b": ""}, document("Peering", "p", "home: a, hosts: {names: [b]}, nodes: {taints: [{key: "+taint+", effect: NoSchedule}]}"))
	}
	s.commit(peering("old"))
	s.exclave("apply").OK(s)
	nodes := s.a.Clientset.CoreV1().Nodes()
	node, err := nodes.Get(s.Context(), "exclave-b", metav1.GetOptions{})
	s.must(err)
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "theirs", Effect: corev1.TaintEffectNoSchedule})
	_, err = nodes.Update(s.Context(), node, metav1.UpdateOptions{FieldManager: "another-controller"})
	s.must(err)
	s.exclave("diff").OK(s)

	keys := func() string {
		return s.a.Kubectl(s, "get", "node", "exclave-b", "-o", "jsonpath={.spec.taints[*].key}").OK(s)
	}
	const want = "exclave.dev/virtual new node.kubernetes.io/not-ready theirs"
	s.commit(peering("new"))
	s.exclave("apply").OK(s)
	s.must(equal(keys(), want))
	s.a.Kubectl(s, "taint", "node", "exclave-b", "exclave.dev/virtual-").OK(s)
	s.expect(s.exclave("apply").OK(s), "1 repaired")
	s.must(equal(keys(), want))
}
