package agent_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

const linkUser = "system:serviceaccount:exclave-system:exclave-link-home-to-east"

func offers(name corev1.ResourceName, want string) func(*corev1.Node) error {
	return func(node *corev1.Node) error {
		got := node.Status.Allocatable[name]
		return Want(got.String() == want, "it offers %s %s, and not %s", &got, name, want)
	}
}

func says(key, text string) func(*corev1.ConfigMap) error {
	return func(status *corev1.ConfigMap) error {
		return Want(strings.Contains(status.Data[key], text), "%s lacks %s: %s", key, text, status.Data[key])
	}
}

func (w *world) capacity(t *testing.T) {
	Await(t, w.home, "", eastNode, offers("cpu", "12"))
	Await(t, w.home, "", eastNode, offers("example.com/fpga", "2"))
	Create(t, w.east, pod("default", "local", "", "nodeName: big", "resources: {limits: {example.com/fpga: 3}}"))
	Await(t, w.home, "", eastNode, offers("example.com/fpga", "1"))

	stop := w.east.AddStandIn(t, lab.StandIn{Name: "extra", Taints: []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}})
	Await(t, w.tenant, "", "extra", func(node *corev1.Node) error {
		return Want(strings.Contains(node.Spec.String(), "dedicated") && node.Labels["exclave.dev/host"] == "east", "it has %v and %v", node.Spec.Taints, node.Labels)
	})
	w.east.Kubectl(t, "cordon", "big").OK(t)
	Await(t, w.home, "", eastNode, offers("example.com/fpga", "0"))
	Await(t, w.tenant, "", "big", func(node *corev1.Node) error { return Want(node.Spec.Unschedulable, "it is not cordoned") })
	w.east.Kubectl(t, "uncordon", "big").OK(t)
	Await(t, w.tenant, "", "big", func(node *corev1.Node) error { return Want(!node.Spec.Unschedulable, "it is cordoned") })
	stop()
	w.east.Delete(t, "default", "node/extra", "pod/local")
	AwaitGone(t, w.tenant, &corev1.Node{}, "", "extra")
	Await(t, w.home, "", eastNode, offers("example.com/fpga", "2"))

	Await(t, w.home, "exclave-system", "exclave-status-home-to-east", says("link.json", `"ready":true`))
	Await(t, w.home, "exclave-system", "exclave-status-home-to-east", says("link.json", `"busy":["apps"`))
	Await(t, w.home, "exclave-system", "exclave-status-home-to-east", says("state.json", `"east"`))
}

// atRest takes three renewals of the node's Lease as its measure of time.
func (w *world) atRest(t *testing.T) {
	lab.Eventually(t, "a spell with no other write", func() error {
		since := time.Now()
		lab.Eventually(t, "three renewals", func() error {
			return Want(len(w.home.Audit(t, since).By(linkUser).To("leases").Writes()) >= 3, "there are fewer")
		})
		others := append(w.home.Audit(t, since), w.east.Audit(t, since)...).Writes().Where(func(r lab.Request) bool { return r.Resource != "leases" })
		return Want(len(others) == 0, "there were:\n%s", others)
	})
}

func (w *world) cut(t *testing.T) {
	Create(t, w.home, pod("kept", "till", "", "", ""))
	home, first := Await(t, w.home, "kept", "till", Ready), Await(t, w.east, "kept", "till", settled)
	Await(t, w.east, "kept", "till", Exists[corev1.PodTemplate])

	w.east.Proxy.Stall()
	t.Cleanup(w.east.Proxy.Resume)
	Await(t, w.home, "", eastNode, func(node *corev1.Node) error {
		return Want(strings.Contains(node.Status.String(), "LinkDown"), "its conditions are %v", node.Status.Conditions)
	})
	Await(t, w.home, "exclave-system", "exclave-status-home-to-east", says("link.json", "cannot reach east"))
	w.showsTheCut(t, home)
	must.Succeed(t, w.east.Clientset.CoreV1().Pods("kept").Delete(t.Context(), "till", *metav1.NewDeleteOptions(0)))
	w.east.Proxy.Drop()
	w.east.Proxy.Resume()

	Await(t, w.home, "", eastNode, NodeReady)
	Await(t, w.east, "kept", "till", func(p *corev1.Pod) error { return Want(p.UID != first.UID, "it is the same pod") })
	if after := Await(t, w.home, "kept", "till", Ready); after.UID != home.UID {
		t.Error("the home pod was replaced")
	}
	w.home.Delete(t, "kept", "pod", "till")
	AwaitGone(t, w.east, &corev1.PodTemplate{}, "kept", "till")
	AwaitGone(t, w.east, &corev1.Pod{}, "kept", "till")
}

const statusFreeze = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: status-freeze}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/status], resourceNames: [exits]}]}
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: status-freeze}
spec: {policyName: status-freeze, validationActions: [Deny]}
`

// exitCodeAcrossConfigs has home refuse a pod's status until its host pod has gone, and the link's config has changed.
func (w *world) exitCodeAcrossConfigs(t *testing.T) {
	Create(t, w.home, pod("apps", "exits", "", "restartPolicy: Never", ""))
	Await(t, w.east, "apps", "exits", settled)
	running := Await(t, w.home, "apps", "exits", Ready)
	w.home.Apply(t, statusFreeze)
	lab.Eventually(t, "home to refuse the status", func() error {
		_, err := w.home.Clientset.CoreV1().Pods("apps").UpdateStatus(t.Context(), running, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		return Want(err != nil && strings.Contains(err.Error(), "status-freeze"), "it says %v", err)
	})
	report(t, w.east, "apps", "exits", exit(3, corev1.PodFailed))
	must.Succeed(t, w.east.Clientset.CoreV1().Pods("apps").Delete(t.Context(), "exits", *metav1.NewDeleteOptions(0)))

	fleet := w.documents("{mode: Aggregate}")
	for i := range fleet {
		fleet[i] = strings.Replace(fleet[i], "quota: {cpu: 12,", "quota: {cpu: 11,", 1)
	}
	Apply(t, w.Lab, w.dir, fleet...)
	Await(t, w.home, "", eastNode, offers("cpu", "11"))

	w.home.Delete(t, "", "validatingadmissionpolicybinding/status-freeze", "validatingadmissionpolicy/status-freeze")
	ended := Await(t, w.home, "apps", "exits", Phase(corev1.PodFailed))
	if state := ended.Status.ContainerStatuses[0].State.Terminated; state == nil || state.ExitCode != 3 {
		t.Errorf("its status is %+v", ended.Status)
	}
}

func (w *world) reconfiguration(t *testing.T) {
	running := Await(t, w.east, "apps", "changes", settled)
	w.apply(t, "{mode: Pool, pools: [{name: big, selector: {matchLabels: {size: big}}}, {name: small, selector: {names: [small]}}]}",
		Document("OffloadPolicy", "late", "home: home, namespaces: [late], placement: HostsOnly"))
	for pool, cpu := range map[string]int64{"big": 8, "small": 6} {
		Await(t, w.home, "", eastNode+"-"+pool, func(node *corev1.Node) error {
			return Want(node.Status.Capacity.Cpu().Value() == cpu, "its capacity is %v", node.Status.Capacity)
		})
		Create(t, w.home, pod("late", pool, "", "nodeName: "+eastNode+"-"+pool, ""))
		if host := Await(t, w.east, "late", pool, settled); host.Spec.NodeName != pool {
			t.Errorf("a pod of pool %s runs on %s", pool, host.Spec.NodeName)
		}
	}
	if after := Await(t, w.east, "apps", "changes", settled); after.UID != running.UID || after.DeletionTimestamp != nil || w.agent.Exited() {
		t.Error("the change disturbed a running pod, or the agent")
	}
}

func (w *world) mayNotListPods(t *testing.T) {
	const status = "exclave-status-home-to-east"
	for _, c := range []*lab.Cluster{w.east, w.home} {
		c.Delete(t, "quota-a", "rolebinding", "exclave-link-home-to-east")
		lab.Eventually(t, "the rights to be gone", func() error {
			answer := c.Kubectl(t, "auth", "can-i", "watch", "pods", "--namespace=quota-a", "--as="+linkUser)
			return Want(answer.Code == 1, "%s", answer)
		})
		c.Proxy.Drop() // An open watch outlives its right.
		Await(t, w.home, "exclave-system", status, says("link.json", `"ready":false,"message":"`+c.Name+" forbids the link to list or watch pods in namespace quota-a"))
	}
	w.apply(t, "{mode: Aggregate}")
	Await(t, w.home, "exclave-system", status, says("link.json", `"ready":true`))
}

// givenUp takes the link's rights as a host does once a namespace has left Git and has no pods there.
func (w *world) givenUp(t *testing.T) {
	w.east.Delete(t, "quota-b", "rolebinding", "exclave-link-home-to-east")
	lab.Eventually(t, "the rights to be gone", func() error {
		answer := w.east.Kubectl(t, "auth", "can-i", "get", "pods", "--namespace=quota-b", "--as="+linkUser)
		return Want(answer.Code == 1, "%s", answer)
	})
	Create(t, w.home, pod("quota-b", "stranded", "", "nodeName: "+eastNode, ""))
	must.Succeed(t, w.home.Clientset.CoreV1().Pods("quota-b").Delete(t.Context(), "stranded", metav1.DeleteOptions{}))
	AwaitGone(t, w.home, &corev1.Pod{}, "quota-b", "stranded")
}
