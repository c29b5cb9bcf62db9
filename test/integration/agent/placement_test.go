package agent_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

func (w *world) nodeAffinity(t *testing.T) {
	Await(t, w.home, "", eastNode, func(node *corev1.Node) error {
		return Want(node.Labels[corev1.LabelArchStable] == "amd64" && node.Labels["gpu"] == "a100" && node.Labels["size"] == "" && node.Labels["karpenter.sh/nodepool"] == "",
			"its labels are %v", node.Labels)
	})
	others := map[string]string{"big": "small", "small": "big"}
	for size := range others {
		Create(t, w.home, pod("apps", "not-"+size, "", "nodeSelector: {kubernetes.io/arch: amd64, gpu: a100}, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"+
			" {nodeSelectorTerms: [{matchExpressions: [{key: size, operator: NotIn, values: ["+size+"]}]}]}}}", ""))
	}
	Create(t, w.home, pod("apps", "no-size", "", "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"+
		" {nodeSelectorTerms: [{matchExpressions: [{key: size, operator: DoesNotExist}]}]}}}", ""))
	for size, want := range others {
		if got := Await(t, w.east, "apps", "not-"+size, settled).Spec.NodeName; got != want {
			t.Errorf("a pod that rules out %s runs on %s", size, got)
		}
	}
	Await(t, w.home, "apps", "no-size", func(p *corev1.Pod) error {
		return Want(strings.Contains(p.Status.Message, "in east: 0/2 nodes are available"), "its status is %+v", p.Status)
	})
	w.home.Delete(t, "apps", "pod", "not-big", "not-small", "no-size")
}

// scheduledOnce gives the tenant, whose pods the host schedules, a real node for its own scheduler to choose.
func (w *world) scheduledOnce(t *testing.T) {
	stop := w.tenant.AddStandIn(t, lab.StandIn{Name: "real", ReportPods: true, Labels: map[string]string{"only": "here"}})
	var steered strings.Builder
	for i := range 12 {
		steered.WriteString(pod("web", fmt.Sprint("steered-", i), "", "", ""))
	}
	Create(t, w.tenant, steered.String())
	for i := range 12 {
		name := fmt.Sprint("steered-", i)
		if home, host := Await(t, w.tenant, "web", name, Ready), Await(t, w.east, "tenant-web", name, settled); home.Spec.NodeName != host.Spec.NodeName {
			t.Errorf("%s is on %s at home, and on %s in the host", name, home.Spec.NodeName, host.Spec.NodeName)
		}
	}

	// Admission passes over a pod that the policy selects only later.
	w.tenant.Kubectl(t, "cordon", "real").OK(t)
	Create(t, w.tenant, pod("web", "host-wins", "labels: {stay: home}", "", "")+pod("web", "home-wins", "labels: {stay: home}", "nodeSelector: {only: here}", ""))
	// An earlier host pod has left its ConfigMap, which stays for now as it has no owner.
	Create(t, w.east, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: tenant-web, name: exclave-bound-%s, labels: {exclave.dev/link: tenant-to-east}}}",
		Await(t, w.tenant, "web", "host-wins", Exists[corev1.Pod]).UID))
	w.tenant.Kubectl(t, "-n", "web", "label", "pod", "host-wins", "home-wins", "stay-").OK(t)
	awaited := func(name string) string {
		volumes := Await(t, w.east, "tenant-web", name, Exists[corev1.Pod]).Spec.Volumes
		at := slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == "exclave-bound" })
		if at < 0 {
			t.Fatalf("nothing holds %s until it is bound: %v", name, volumes)
		}
		return volumes[at].ConfigMap.Name
	}
	Await(t, w.tenant, "web", "host-wins", Ready)
	held := Await(t, w.east, "tenant-web", "host-wins", Exists[corev1.Pod])
	Await(t, w.east, "tenant-web", awaited("host-wins"), func(hold *corev1.ConfigMap) error {
		return Want(len(hold.OwnerReferences) == 1 && hold.OwnerReferences[0].UID == held.UID, "its owners are %v", hold.OwnerReferences)
	})
	never := awaited("home-wins")
	w.tenant.Kubectl(t, "uncordon", "real").OK(t)
	AwaitGone(t, w.east, &corev1.Pod{}, "tenant-web", "home-wins")
	if home := Await(t, w.tenant, "web", "home-wins", Ready); home.Spec.NodeName != "real" {
		t.Errorf("it runs on %s", home.Spec.NodeName)
	}
	if w.east.Kubectl(t, "-n", "tenant-web", "get", "configmap", never).Code == 0 {
		t.Error("the host could have started a pod that runs at home")
	}

	w.tenant.Delete(t, "web", "pods", "--all")
	stop()
	w.tenant.Delete(t, "", "node", "real")
}

func (w *world) cordonByHand(t *testing.T) {
	w.tenant.Kubectl(t, "cordon", "big").OK(t)
	// The agent has seen the cordon by the time that it copies a later label.
	w.east.Kubectl(t, "label", "node", "big", "later=yes").OK(t)
	node := Await(t, w.tenant, "", "big", func(node *corev1.Node) error { return Want(node.Labels["later"] != "", "it has %v", node.Labels) })
	if !node.Spec.Unschedulable {
		t.Error("the agent undid the cordon")
	}
	Create(t, w.tenant, pod("web", "wants-big", "", "nodeSelector: {size: big}", ""))
	Await(t, w.tenant, "web", "wants-big", func(p *corev1.Pod) error {
		return Want(p.Spec.NodeName == "" && strings.Contains(p.Status.Message, "kubectl uncordon big"), "it is on %q: %+v", p.Spec.NodeName, p.Status)
	})
	w.tenant.Kubectl(t, "uncordon", "big").OK(t)
	Await(t, w.tenant, "web", "wants-big", Ready)
	w.tenant.Delete(t, "web", "pod", "wants-big")
}

// newNamespace makes pods under a glob before any render has seen their namespace.
func (w *world) newNamespace(t *testing.T) {
	w.home.Kubectl(t, "create", "namespace", "team-a").OK(t)
	Create(t, w.home, pod("team-a", "early", "", "", "")+pod("team-a", "pinned", "", "nodeSelector: {kubernetes.io/hostname: "+eastNode+"}", ""))
	// What the agent has put on the nodes is no drift.
	if diff := w.Exclave(t, "diff", w.dir).Stdout; strings.Contains(diff, "a100") {
		t.Errorf("apply would take away the host's labels:\n%s", diff)
	}
	w.apply(t, "{mode: Aggregate}")
	for _, name := range []string{"early", "pinned"} {
		if got := Await(t, w.home, "team-a", name, Ready).Spec.NodeName; got != eastNode {
			t.Errorf("%s runs on %s", name, got)
		}
	}
}

func (w *world) openShift(t *testing.T) {
	w.home.Kubectl(t, "annotate", "namespace", "gangs", "openshift.io/sa.scc.uid-range=1000650000/10000", "openshift.io/sa.scc.mcs=s0:c26,c0").OK(t)
	w.east.Kubectl(t, "annotate", "namespace", "home-gangs", "openshift.io/sa.scc.uid-range=1000900000/10000").OK(t)
	// The agent may have read the namespaces a moment before they were annotated.
	tries := 0
	lab.Eventually(t, "a pod without the home's IDs", func() error {
		tries++
		name := fmt.Sprint("assigned-", tries)
		Create(t, w.home, pod("gangs", name, "annotations: {openshift.io/scc: restricted-v2}",
			`securityContext: {fsGroup: 1000650000, seLinuxOptions: {level: "s0:c26,c0"}}`, "securityContext: {runAsUser: 1000650000}"))
		spec := Await(t, w.east, "home-gangs", name, Exists[corev1.Pod]).Spec
		w.home.Delete(t, "gangs", "pod", name)
		return Want(spec.SecurityContext.FSGroup == nil && spec.SecurityContext.SELinuxOptions == nil && spec.Containers[0].SecurityContext.RunAsUser == nil,
			"it has %v and %v", spec.SecurityContext, spec.Containers[0].SecurityContext)
	})
}

// olderNodes makes virtual nodes that have no providerID, before the fleet is applied.
func (w *world) olderNodes(t *testing.T) {
	const node = "{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {exclave.dev/link: %s, exclave.dev/host: east, exclave.dev/node-mode: %s}}}"
	w.home.Apply(t, fmt.Sprintf(node, eastNode, "home-to-east", "Aggregate"))
	w.tenant.Apply(t, fmt.Sprintf(node, "small", "tenant-to-east", "PerNode"))
	w.older = []types.UID{Await(t, w.home, "", eastNode, Exists[corev1.Node]).UID, Await(t, w.tenant, "", "small", Exists[corev1.Node]).UID}
}

func (w *world) providerIDs(t *testing.T) {
	check := func(older bool) func(*corev1.Node) error {
		return func(node *corev1.Node) error {
			return errors.Join(
				Want(node.Spec.ProviderID == "exclave://"+node.Name, "its providerID is %q", node.Spec.ProviderID),
				Want(node.Labels["kubernetes.azure.com/managed"] == "false" && node.Labels["components.gke.io/gke-unmanaged-node"] == "true" && node.Labels["karpenter.sh/nodepool"] == "",
					"its labels are %v", node.Labels),
				Want(!older || slices.Contains(w.older, node.UID), "it was made again"))
		}
	}
	Await(t, w.home, "", eastNode, check(true))
	Await(t, w.home, "", "exclave-west", check(false))
	Await(t, w.tenant, "", "small", check(true))
	Await(t, w.tenant, "", "big", check(false))
}
