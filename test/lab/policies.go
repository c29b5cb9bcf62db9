package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// EnforceNetworkPolicies has a whole cluster's node enforce its NetworkPolicies until the test ends,
// as a network plugin would, with nftables. It shares no code with Exclave's own reading of them.
//
// It knows a pod by the address in its status, on whatever node, and protects those on its own.
// It rejects what it refuses, so that most such calls fail at once. Traffic between a pod and its node always passes.
func (c *Cluster) EnforceNetworkPolicies(t testing.TB) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	t.Cleanup(func() { cancel(); running.Wait() })
	changed := make(chan struct{}, 1)
	notify := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	watch := func(client rest.Interface, resource string, example runtime.Object) cache.Store {
		store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(client, resource, "", fields.Everything()), ObjectType: example,
			Handler: cache.ResourceEventHandlerFuncs{AddFunc: notify, UpdateFunc: func(_, now any) { notify(now) }, DeleteFunc: notify},
		})
		running.Go(func() { informer.RunWithContext(ctx) })
		return store
	}
	core := c.Clientset.CoreV1().RESTClient()
	pods, namespaces := watch(core, "pods", &corev1.Pod{}), watch(core, "namespaces", &corev1.Namespace{})
	policies := watch(c.Clientset.NetworkingV1().RESTClient(), "networkpolicies", &networkingv1.NetworkPolicy{})
	running.Go(func() {
		for loaded := ""; ; {
			select {
			case <-ctx.Done():
				return
			case <-changed:
			}
			rules := firewall{c.Name + "-1", listed[*corev1.Pod](pods), listed[*corev1.Namespace](namespaces), listed[*networkingv1.NetworkPolicy](policies)}.ruleset()
			if rules == loaded {
				continue
			}
			nft := c.Command("nft", "-f", "-")
			nft.Stdin = strings.NewReader(rules)
			if output, err := nft.CombinedOutput(); err != nil && ctx.Err() == nil {
				t.Errorf("enforcing the NetworkPolicies of %s: %v\n%s", c.Name, err, output)
			}
			loaded = rules
		}
	})
}

func listed[T metav1.Object](store cache.Store) []T {
	var all []T
	for _, item := range store.List() {
		all = append(all, item.(T))
	}
	slices.SortFunc(all, func(a, b T) int { return strings.Compare(string(a.GetUID()), string(b.GetUID())) })
	return all
}

// firewall is all that one node's rules are made from.
type firewall struct {
	node       string
	pods       []*corev1.Pod
	namespaces []*corev1.Namespace
	policies   []*networkingv1.NetworkPolicy
}

// ruleset has a chain for each direction. An accept ends only its own, so a call must pass both.
func (f firewall) ruleset() string {
	f.pods = slices.DeleteFunc(f.pods, func(pod *corev1.Pod) bool {
		return pod.Status.PodIP == "" || pod.Spec.HostNetwork || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	})
	lines := []string{"add table ip policies", "delete table ip policies", "table ip policies {"}
	for _, direction := range []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress} {
		lines = append(lines, fmt.Sprintf("chain pods%s { type filter hook forward priority filter;", direction), "ct state established,related accept")
		for _, pod := range f.pods {
			if pod.Spec.NodeName == f.node {
				lines = append(lines, f.protect(pod, direction)...)
			}
		}
		lines = append(lines, "}")
	}
	return strings.Join(append(lines, "}\n"), "\n")
}

func (f firewall) protect(pod *corev1.Pod, direction networkingv1.PolicyType) []string {
	own, other := "ip daddr "+pod.Status.PodIP, "ip saddr"
	if direction == networkingv1.PolicyTypeEgress {
		own, other = "ip saddr "+pod.Status.PodIP, "ip daddr"
	}
	var lines []string
	selected := false
	allow := func(peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort, callees []*corev1.Pod) {
		for _, peer := range f.peerMatches(pod.Namespace, peers, other) {
			for _, port := range portMatches(ports, callees) {
				lines = append(lines, fmt.Sprintf("%s %s %s accept", own, peer, port))
			}
		}
	}
	for _, policy := range f.policies {
		if policy.Namespace != pod.Namespace || !slices.Contains(policy.Spec.PolicyTypes, direction) || !picks(&policy.Spec.PodSelector, pod) {
			continue
		}
		selected = true
		if direction == networkingv1.PolicyTypeIngress {
			for _, rule := range policy.Spec.Ingress {
				allow(rule.From, rule.Ports, []*corev1.Pod{pod})
			}
			continue
		}
		for _, rule := range policy.Spec.Egress {
			allow(rule.To, rule.Ports, f.pods)
		}
	}
	if !selected {
		return nil
	}
	return append(lines, own+" meta l4proto tcp reject with tcp reset", own+" reject")
}

func (f firewall) peerMatches(namespace string, peers []networkingv1.NetworkPolicyPeer, field string) []string {
	if len(peers) == 0 {
		return []string{""}
	}
	var all []string
	for _, peer := range peers {
		if block := peer.IPBlock; block != nil {
			match := field + " " + strings.Join(append([]string{block.CIDR}, block.Except...), " "+field+" != ")
			if !strings.Contains(block.CIDR, ":") { // The lab has no IPv6.
				all = append(all, match)
			}
			continue
		}
		for _, pod := range f.pods {
			inScope := pod.Namespace == namespace
			if peer.NamespaceSelector != nil {
				inScope = slices.ContainsFunc(f.namespaces, func(n *corev1.Namespace) bool { return n.Name == pod.Namespace && picks(peer.NamespaceSelector, n) })
			}
			if inScope && (peer.PodSelector == nil || picks(peer.PodSelector, pod)) {
				all = append(all, field+" "+pod.Status.PodIP)
			}
		}
	}
	return all
}

func portMatches(ports []networkingv1.NetworkPolicyPort, callees []*corev1.Pod) []string {
	if len(ports) == 0 {
		return []string{""}
	}
	var all []string
	for _, port := range ports {
		protocol := strings.ToLower(string(*port.Protocol))
		switch {
		case port.Port == nil:
			all = append(all, "meta l4proto "+protocol)
		case port.Port.Type == intstr.Int:
			all = append(all, fmt.Sprintf("%[1]s dport >= %[2]d %[1]s dport <= %[3]d", protocol, port.Port.IntVal, ptr.Deref(port.EndPort, port.Port.IntVal)))
		default:
			for _, pod := range callees {
				for _, container := range pod.Spec.Containers {
					for _, open := range container.Ports {
						if open.Name == port.Port.StrVal && open.Protocol == *port.Protocol {
							all = append(all, fmt.Sprintf("ip daddr %s %s dport %d", pod.Status.PodIP, protocol, open.ContainerPort))
						}
					}
				}
			}
		}
	}
	return all
}

func picks(selector *metav1.LabelSelector, object metav1.Object) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(object.GetLabels()))
}
