package netpol

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/object/labelselector"
)

type (
	// Policy is a NetworkPolicy.
	Policy    = networkingv1.NetworkPolicy
	peer      = networkingv1.NetworkPolicyPeer
	port      = networkingv1.NetworkPolicyPort
	direction = networkingv1.PolicyType
)

const (
	ingress = networkingv1.PolicyTypeIngress
	egress  = networkingv1.PolicyTypeEgress
)

// rule is an ingress rule or an egress rule. With no peers, or no ports, it allows all of those.
type rule struct {
	peers []peer
	ports []port
}

func isolates(p *Policy, d direction) bool { return slices.Contains(p.Spec.PolicyTypes, d) }

func rulesOf(p *Policy, d direction) []rule {
	var rules []rule
	if d == ingress {
		for _, r := range p.Spec.Ingress {
			rules = append(rules, rule{r.From, r.Ports})
		}
		return rules
	}
	for _, r := range p.Spec.Egress {
		rules = append(rules, rule{r.To, r.Ports})
	}
	return rules
}

// specOf returns a policy's spec for one direction.
func specOf(pods metav1.LabelSelector, d direction, rules []rule) networkingv1.NetworkPolicySpec {
	spec := networkingv1.NetworkPolicySpec{PodSelector: pods, PolicyTypes: []direction{d}}
	for _, r := range rules {
		if d == ingress {
			spec.Ingress = append(spec.Ingress, networkingv1.NetworkPolicyIngressRule{From: r.peers, Ports: r.ports})
		} else {
			spec.Egress = append(spec.Egress, networkingv1.NetworkPolicyEgressRule{To: r.peers, Ports: r.ports})
		}
	}
	return spec
}

// Cluster is what a verdict needs to know of a cluster.
type Cluster struct {
	// Policies returns a namespace's policies, and Labels its labels.
	Policies func(namespace string) []*Policy
	Labels   func(namespace string) labels.Set
	// PodRanges is where a pod that has no address here would have had one. It may be empty.
	PodRanges []netip.Prefix
}

// Call is a connection to a port, as it is after any Service has been resolved.
type Call struct {
	From, To *Pod
	Protocol corev1.Protocol
	Port     int32
}

// Allows reports whether both the caller's egress and the callee's ingress allow a call.
func (c Cluster) Allows(call Call) bool {
	if call.From.UID != "" && call.From.UID == call.To.UID {
		return true // No policy keeps a pod from itself.
	}
	return c.permits(egress, call.From, call.To, call) && c.permits(ingress, call.To, call.From, call)
}

func (c Cluster) permits(d direction, subject, other *Pod, call Call) bool {
	if !subject.selectable() {
		return true
	}
	isolated := false
	for _, p := range c.Policies(subject.Namespace) {
		if IsOpening(p) || !isolates(p, d) || !labelselector.Matches(&p.Spec.PodSelector, subject.Labels) {
			continue
		}
		isolated = true
		for _, r := range rulesOf(p, d) {
			if r.covers(call) && c.admits(r, p.Namespace, other) {
				return true
			}
		}
	}
	return !isolated
}

func (r rule) covers(call Call) bool {
	return len(r.ports) == 0 || slices.ContainsFunc(r.ports, func(p port) bool {
		switch {
		case protocolOf(p) != call.Protocol:
			return false
		case p.Port == nil:
			return true
		case named(p):
			return call.To.PortNamed(p.Port.StrVal, call.Protocol) == call.Port
		}
		return p.Port.IntVal <= call.Port && call.Port <= ptr.Deref(p.EndPort, p.Port.IntVal)
	})
}

func protocolOf(p port) corev1.Protocol { return ptr.Deref(p.Protocol, corev1.ProtocolTCP) }

func named(p port) bool { return p.Port != nil && p.Port.Type == intstr.String }

func numbered(protocol corev1.Protocol, number int32) port {
	return port{Protocol: &protocol, Port: new(intstr.FromInt32(number))}
}

// admits reports whether a rule of a policy in a namespace has a pod among its peers.
func (c Cluster) admits(r rule, namespace string, pod *Pod) bool {
	return len(r.peers) == 0 || slices.ContainsFunc(r.peers, func(p peer) bool {
		switch {
		case p.IPBlock == nil:
			return pod.selectable() && c.reachesInto(p, namespace, pod.Namespace) && (p.PodSelector == nil || labelselector.Matches(p.PodSelector, pod.Labels))
		case len(pod.Addresses) == 0:
			return newBlock(p.IPBlock).coversPods(c.PodRanges)
		}
		return slices.ContainsFunc(pod.Addresses, newBlock(p.IPBlock).contains)
	})
}

// reachesInto reports whether a peer of a policy in one namespace picks pods in another.
func (c Cluster) reachesInto(p peer, own, other string) bool {
	if p.NamespaceSelector == nil {
		return own == other
	}
	return labelselector.Matches(p.NamespaceSelector, c.Labels(other))
}

// IsOpening is true of the policies that Openings returns, which are no user's.
func IsOpening(p *Policy) bool { return p.Labels[contract.TunnelLabel] != "" }
