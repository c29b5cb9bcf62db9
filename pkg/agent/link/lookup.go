package link

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// Node returns the link's virtual node of that name, or nil.
func (l *Link) Node(name string) *corev1.Node {
	if node := l.HomeNodes.Get("", name); node != nil && node.Labels[contract.LinkLabel] == l.ID {
		return node
	}
	return nil
}

// Nodes returns the link's virtual nodes.
func (l *Link) Nodes() []*corev1.Node {
	var nodes []*corev1.Node
	for _, node := range l.HomeNodes.List() {
		if node.Labels[contract.LinkLabel] == l.ID {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Behind returns the host node of a PerNode node, which is nil once it has been
// deleted. It returns false for any other virtual node.
func (l *Link) Behind(node *corev1.Node) (*corev1.Node, bool) {
	if node == nil || node.Labels[contract.ModeLabel] != string(contract.NodesPerNode) {
		return nil, false
	}
	// Both spellings are tried, since keepNames may have changed.
	return cmp.Or(l.HostNodes.Get("", node.Name), l.HostNodes.Get("", strings.TrimSuffix(node.Name, "."+l.Host.Name))), true
}

// Serves reports whether a home pod is this link's to run. Only home is believed
// on this: anyone who can make a pod in the host can give it any label.
func (l *Link) Serves(home *corev1.Pod) bool {
	if home.Spec.NodeName != "" {
		// The label holds while a virtual node is being made again.
		return l.Node(home.Spec.NodeName) != nil || home.Labels[contract.ServedByLabel] == l.ID && l.hasHostPod(home)
	}
	if home.Labels[contract.SentToLabel] == l.ID {
		return !cluster.Finished(home) && l.Node(contract.SentFor(home)) != nil
	}
	config := l.Config()
	offload := config.OffloadOf(home)
	return config.Scheduling == contract.SchedulingHost && offload != nil && offload.Selects(home.Labels) && len(home.Spec.SchedulingGates) == 0
}

func (l *Link) hasHostPod(home *corev1.Pod) bool {
	host := l.HostPod(home.Namespace, home.Name)
	return host != nil && host.HomeUID == home.UID
}

// BoundPods returns the home pods on the link's virtual nodes.
func (l *Link) BoundPods() []*cluster.Pod {
	var pods []*cluster.Pod
	for _, node := range l.Nodes() {
		pods = append(pods, l.HomePods.By(cluster.ByNode, node.Name)...)
	}
	return pods
}

// HostPod returns the pod that this link made in the host for a home pod of that
// name, or nil. Its HomeUID tells whether it was for an earlier pod of the same name.
func (l *Link) HostPod(namespace, name string) *cluster.Pod {
	// Both mappings are tried, since a policy's may have changed since the pod began.
	for _, hostNamespace := range []string{namespace, l.Config().Home.Name + "-" + namespace} {
		if pod := l.HostPods.Get(hostNamespace, name); pod != nil && pod.Link == l.ID && pod.HomeNamespace == namespace {
			return pod
		}
	}
	return nil
}

// Pair is a home pod and the host pod that runs it.
type Pair struct{ Home, Host *cluster.Pod }

// Pair returns a home pod and its host pod, and false if either is missing.
func (l *Link) Pair(namespace, name string) (Pair, bool) {
	home, host := l.HomePods.Get(namespace, name), l.HostPod(namespace, name)
	if home == nil || host == nil || host.HomeUID != home.UID {
		return Pair{}, false
	}
	return Pair{home, host}, true
}

// Pairs returns all the link's pairs, in no order.
func (l *Link) Pairs() []Pair {
	var pairs []Pair
	for _, host := range l.HostPods.By(cluster.ByLink, l.ID) {
		if home := l.HomePods.Get(host.HomeNamespace, host.Name); home != nil && home.UID == host.HomeUID {
			pairs = append(pairs, Pair{home, host})
		}
	}
	return pairs
}
