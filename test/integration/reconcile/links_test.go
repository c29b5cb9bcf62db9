package reconcile_test

import (
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

// linking runs no agent, so the scenarios make and remove a link's pods themselves.
func linking() []scenario {
	return []scenario{
		{"credentials", linkCredentials},
		{"link-address", linkFollowsTheKubeconfig},
		{"cordon", cordonIsNoDrift},
		{"leaving", linkLeavesInOrder},
		{"remapped", remappedNamespace},
		{"agent-moves", agentMoves},
		{"hosts-account", hostsOwnAccount},
		{"hosts-namespace", hostsOwnNamespace},
		{"taken-over", takenOverNamespace},
		{"lost", lostHost},
		{"live", globsAndLiveRBAC},
		{"live-pull", pullHostReadsHome},
	}
}

const linkSecret = "exclave-link-a-to-b"

func peering(more string) string {
	return document("Peering", "p", "home: a, hosts: {names: [b]}, "+more)
}

func policy(more string) string { return document("OffloadPolicy", "p", "home: a, "+more) }

func (s *scene) exists(c *lab.Cluster, args ...string) bool {
	return c.Kubectl(s, append([]string{"get", "--ignore-not-found", "-o", "name"}, args...)...).OK(s) != ""
}

func (s *scene) awaitExists(c *lab.Cluster, want bool, args ...string) {
	s.Helper()
	s.eventually(fmt.Sprint(args, " in ", c.Name), func() error { return equal(s.exists(c, args...), want) })
}

// pod makes a pod as the scheduler or the agent would have left it.
func (s *scene) pod(c *lab.Cluster, namespace, labels, node string) {
	s.must(c.Clientset.AdmissionregistrationV1().MutatingWebhookConfigurations().DeleteCollection(s.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	manifest := lab.Manifest(s, fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: work, namespace: %s, labels: {%s}}\n"+
		"spec: {nodeName: %q, containers: [{name: work, image: work}]}\n", namespace, labels, node))
	s.eventually("a pod in "+c.Name, func() error { return c.Kubectl(s, "create", "-f", manifest).Err() })
}

func (s *scene) removePod(c *lab.Cluster, namespace string) {
	c.Delete(s, namespace, "pod", "work", "--force", "--grace-period=0")
}

func (s *scene) linkToken(beside *lab.Cluster, end string) string {
	secret, err := beside.Clientset.CoreV1().Secrets(system).Get(s.Context(), linkSecret, metav1.GetOptions{})
	var credential struct{ Token string }
	if err != nil || json.Unmarshal(secret.Data[end], &credential) != nil {
		return ""
	}
	return credential.Token
}

func (s *scene) awaitWorkingToken(beside *lab.Cluster, end string, at *lab.Cluster) {
	s.Helper()
	s.eventually("a token for "+at.Name, func() error {
		return has(at.Kubectl(s, "--token", s.linkToken(beside, end), "auth", "whoami").Stdout, "system:serviceaccount:"+system+":"+linkSecret)
	})
}

func linkCredentials(s *scene) {
	s.commit(s.fleet(specs{"a": "", "b": ""}, peering("")))
	s.reconcile()
	s.awaitWorkingToken(s.a, "home", s.a)
	s.awaitWorkingToken(s.a, "host", s.b)
	s.a.Delete(s, system, "secret", linkSecret)
	s.awaitWorkingToken(s.a, "host", s.b)
	s.expect(s.exclave("status").Exits(s, 1).Stdout, "its agent has not reported")

	s.commit(s.fleet(specs{"a": "", "b": ""}, peering("agent: {runIn: Host}")))
	s.awaitWorkingToken(s.b, "home", s.a)
	s.awaitExists(s.a, false, "-n", system, "secret", linkSecret)
}

func cordonIsNoDrift(s *scene) {
	revision := s.commit(s.fleet(specs{"a": "", "b": ""}, peering("")))
	s.reconcile()
	s.awaitReady(revision, s.a)
	s.a.Kubectl(s, "cordon", "exclave-b").OK(s)
	s.a.Kubectl(s, "label", "--overwrite", "node", "exclave-b", "type=edited").OK(s)
	s.eventually("the label to be repaired, and the cordon left", func() error {
		return equal(s.a.Kubectl(s, "get", "node", "exclave-b", "-o", "jsonpath={.metadata.labels.type} {.spec.unschedulable}").OK(s), "virtual-kubelet true")
	})
}

func linkLeavesInOrder(s *scene) {
	clusters, second := specs{"a": "", "b": ""}, s.name+"-2"
	for _, c := range []*lab.Cluster{s.a, s.b} {
		s.must(c.CreateNamespace(s.Context(), second))
	}
	s.shared = []string{second}
	s.commit(s.fleet(clusters, peering(""), policy("namespaces: ["+s.name+", "+second+"]")))
	s.exclave("apply").OK(s)
	for _, namespace := range []string{s.name, second} {
		s.pod(s.a, namespace, "", "exclave-b")
		s.pod(s.b, namespace, "exclave.dev/link: a-to-b, exclave.dev/namespace: "+namespace, "")
	}
	// This one does not keep its namespace, and no agent could remove it afterwards.
	s.a.Apply(s, "---\n{apiVersion: v1, kind: Pod, metadata: {name: stray, namespace: "+second+", ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, uid: '1', controller: true}]},"+
		" spec: {nodeName: exclave-b, containers: [{name: work, image: work}]}}")
	s.b.Kubectl(s, "-n", s.name, "create", "secret", "generic", "copy", "--field-manager=exclave-agent").OK(s)
	s.b.Kubectl(s, "-n", s.name, "create", "secret", "generic", "theirs").OK(s)
	s.b.Kubectl(s, "-n", s.name, "label", "secrets", "--all", "exclave.dev/link=a-to-b").OK(s)
	config := func() string {
		return s.a.Kubectl(s, "-n", system, "get", "configmap", linkSecret, "-o", "jsonpath={.data.*}").OK(s)
	}
	leaving := func(count int) {
		for _, c := range []*lab.Cluster{s.a, s.b} {
			s.awaitState(c, fmt.Sprint("has ", count, " leaving"), func(state stored) bool { return state.Status.Leaving.Count == count })
		}
	}

	s.reconcile()
	s.commit(s.fleet(clusters, peering(""), policy("namespaces: ["+s.name+"]")))
	leaving(1)
	s.expect(config(), second, `"leaving": true`)
	s.must(equal(s.exists(s.b, "-n", second, "rolebindings"), true))
	s.removePod(s.a, second)
	s.removePod(s.b, second)
	s.awaitExists(s.b, false, "-n", second, "rolebindings")
	s.eventually("the pod that no agent sees to fail", func() error {
		return equal(s.a.Kubectl(s, "-n", second, "get", "pod", "stray", "-o", "jsonpath={.status.phase} {.status.reason}").Stdout, "Failed HostClosed")
	})
	s.a.Kubectl(s, "-n", second, "delete", "pod", "stray", "--wait=false").OK(s)
	s.awaitExists(s.a, false, "-n", second, "pods")
	s.eventually("the namespace to leave the config", func() error { return equal(strings.Contains(config(), second), false) })
	leaving(0)

	s.commit(s.fleet(clusters))
	leaving(1)
	s.must(equal(s.a.Kubectl(s, "get", "node", "exclave-b", "-o", "jsonpath={.spec.unschedulable}").OK(s), "true"))
	s.must(equal(s.exists(s.a, "-n", system, "deployment", "exclave-agent"), true))
	s.awaitWorkingToken(s.a, "host", s.b)
	s.expect(s.exclave("status").OK(s), "leaving: link a-to-b", s.name+"/work")

	s.removePod(s.a, s.name)
	s.removePod(s.b, s.name)
	s.awaitExists(s.a, false, "-n", system, "node/exclave-b", "deployment/exclave-agent", "secret/"+linkSecret, "serviceaccount/"+linkSecret)
	s.awaitExists(s.b, false, "-n", system, "serviceaccount", linkSecret)
	s.awaitExists(s.b, false, "-n", s.name, "secret", "copy")
	s.must(equal(s.exists(s.b, "-n", s.name, "secret", "theirs"), true))
	s.must(equal(s.b.Kubectl(s, "get", "namespace", s.name, "-o", "jsonpath={.status.phase}").OK(s), "Active"))
}

func remappedNamespace(s *scene) {
	mapped := func(mapping string) {
		s.commit(s.fleet(specs{"a": "", "b": ""}, peering(""), policy("namespaces: ["+s.name+"], namespaceMapping: "+mapping)))
		s.exclave("apply").OK(s)
	}
	mapped("SameName")
	s.pod(s.b, s.name, "exclave.dev/link: a-to-b, exclave.dev/namespace: "+s.name, "")
	mapped("Prefixed")
	s.must(equal(s.exists(s.b, "-n", "a-"+s.name, "rolebindings"), true))
	s.must(equal(s.exists(s.b, "-n", s.name, "rolebindings"), true))
	s.removePod(s.b, s.name)
	s.exclave("apply").OK(s)
	s.must(equal(s.exists(s.b, "-n", s.name, "rolebindings"), false))
}

// agentMoves must leave one agent, though the old one last said that it was busy.
func agentMoves(s *scene) {
	clusters := specs{"a": "", "b": "", "c": ""}
	s.commit(s.fleet(clusters, peering("agent: {runIn: Cluster, cluster: c}")))
	s.exclave("apply").OK(s)
	s.c.Kubectl(s, "-n", system, "create", "configmap", "exclave-status-a-to-b", `--from-literal=link.json={"ready":true,"busy":["work"]}`).OK(s)
	s.commit(s.fleet(clusters, peering("")))
	s.exclave("apply").OK(s)
	s.must(equal(s.exists(s.c, "-n", system, "deployment/exclave-agent", "secret/"+linkSecret), false))
	s.awaitWorkingToken(s.a, "host", s.b)
}

func hostsOwnAccount(s *scene) {
	s.b.Kubectl(s, "-n", s.name, "create", "serviceaccount", "deployer").OK(s)
	s.commit(s.fleet(specs{"a": "", "b": ""}, peering(""), policy("namespaces: ["+s.name+"], apiAccess: Host")),
		gitserver.Files{"a/account.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer, namespace: " + s.name + "}}\n"})
	s.expect(s.exclave("apply").Exits(s, 1).Stdout, "a: Ready", "b: ApplyFailed", "the host has an account of its own")
	s.must(equal(s.b.Kubectl(s, "-n", s.name, "get", "serviceaccount", "deployer", "-o", "jsonpath={.metadata.labels}").OK(s), ""))
}

func lostHost(s *scene) {
	fleet := func(state string) gitserver.Files {
		return s.fleet(specs{"a": "wave: 1", "c": "state: " + state}, document("Peering", "p", "home: a, hosts: {names: [c]}"), policy("namespaces: ["+s.name+"]"))
	}
	s.commit(fleet("Active"))
	s.exclave("apply").OK(s)
	s.pod(s.a, s.name, "", "exclave-c")
	s.c.Proxy.Stall()
	s.commit(fleet("Lost"))
	s.expect(s.exclave("apply").OK(s), "a: Ready", "c: Skipped")
	s.must(equal(s.exists(s.a, "-n", s.name, "pods"), false))
}

// grantAtHome is what Helm would have installed: a right that Git knows nothing of.
func (s *scene) grantAtHome(namespace string) {
	s.must(s.a.CreateNamespace(s.Context(), namespace))
	s.a.Kubectl(s, "-n", namespace, "create", "serviceaccount", "app").OK(s)
	s.a.Kubectl(s, "-n", namespace, "create", "role", "app", "--verb=list", "--resource=configmaps").OK(s)
	s.a.Kubectl(s, "-n", namespace, "create", "rolebinding", "app", "--role=app", "--serviceaccount="+namespace+":app").OK(s)
}

func (s *scene) awaitRight(namespace, want string) {
	s.Helper()
	s.eventually("the host's answer in "+namespace, func() error {
		return has(s.b.Kubectl(s, "-n", namespace, "auth", "can-i", "list", "configmaps", "--as=system:serviceaccount:"+namespace+":app").Stdout, want)
	})
}

func globsAndLiveRBAC(s *scene) {
	team := s.name + "-team"
	s.commit(s.fleet(specs{"a": "", "b": ""}, peering(""), policy("namespaces: ['"+team+"*'], apiAccess: Host, rbac: {from: Live}")))
	s.grantAtHome(team + "1")
	s.exclave("apply").OK(s)
	s.awaitRight(team+"1", "yes")
	s.exclave("diff").OK(s)

	reconciler := s.reconcile()
	s.grantAtHome(team + "2")
	s.awaitRight(team+"2", "yes")
	s.a.Delete(s, team+"2", "rolebinding", "app")
	s.awaitRight(team+"2", "no")

	// A home that cannot be read is not a home with no namespaces.
	reconciler.Kill()
	revision := s.commit(s.fleet(specs{"a": "context: gone", "b": ""}, peering(""), policy("namespaces: ['"+team+"*'], apiAccess: Host, rbac: {from: Live}")))
	s.reconcile()
	s.awaitReady(revision, s.b)
	s.expect(s.stored(s.b).Status.Behind, "that home cannot be read")
	s.awaitRight(team+"1", "yes")
}

func pullHostReadsHome(s *scene) {
	team := s.name + "-team"
	fleet := func(home string) gitserver.Files {
		return s.fleet(specs{"a": home, "b": "delivery: Pull"}, peering("agent: {runIn: Host}"), policy("namespaces: ['"+team+"*'], apiAccess: Host, rbac: {from: Live}"))
	}
	s.commit(fleet(""))
	s.exclave("apply", "--cluster=a", "--cluster=b").OK(s)
	s.commit(fleet("context: gone"))
	s.reconcile("--cluster=b")
	s.grantAtHome(team)
	s.awaitRight(team, "yes")
}
