package netpol

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Peers holds the addresses that a home's rules pick, by a digest of each rule. A
// Routed host needs them, since its selectors pick only the pods that it runs.
type Peers map[string]Picked

// Picked is the pods in other clusters that one rule picks.
type Picked struct {
	Pods []Remote `json:"pods,omitempty"`
	// Tunnels holds the addresses of the home's ends of tunnels, when one of the pods is behind one.
	Tunnels []netip.Addr `json:"tunnels,omitempty"`
}

// Remote is a pod in another cluster. It has its named ports only where the rule names one.
type Remote struct {
	Addresses []netip.Addr           `json:"addresses"`
	Ports     []corev1.ContainerPort `json:"ports,omitempty"`
}

// remoteKey returns a rule's key in Peers, or "" if it needs no addresses.
func (r rule) remoteKey(namespace string, d direction) string {
	byName := d == egress && slices.ContainsFunc(r.ports, named)
	if !byName && !slices.ContainsFunc(r.peers, func(p peer) bool { return p.IPBlock == nil }) {
		return ""
	}
	return digest(struct {
		Namespace string
		Peers     []peer
		ByName    bool
	}{namespace, r.peers, byName})[:20]
}

// Peers returns what the policies of some namespaces pick among pods. It leaves out
// those for which inHost is true, and takes tunnels for the addresses of tunnels' ends.
func (c Cluster) Peers(namespaces []string, pods []*Pod, inHost func(*Pod) bool, tunnels []netip.Addr) Peers {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod *Pod) bool { return pod.Ended() || !pod.selectable() || inHost(pod) })
	peers := Peers{}
	for _, namespace := range namespaces {
		for _, p := range c.Policies(namespace) {
			for _, d := range p.Spec.PolicyTypes {
				for _, r := range rulesOf(p, d) {
					if key := r.remoteKey(namespace, d); key != "" && !IsOpening(p) {
						peers[key] = c.pick(r, namespace, d, pods, tunnels)
					}
				}
			}
		}
	}
	return peers
}

func (c Cluster) pick(r rule, namespace string, d direction, pods []*Pod, tunnels []netip.Addr) Picked {
	var picked Picked
	for _, pod := range pods {
		switch {
		case !c.admits(r, namespace, pod):
		case len(pod.Addresses) > 0 && d == egress && slices.ContainsFunc(r.ports, named):
			picked.Pods = append(picked.Pods, Remote{pod.Addresses, pod.Ports})
		case len(pod.Addresses) > 0:
			picked.Pods = append(picked.Pods, Remote{Addresses: pod.Addresses})
		case pod.Phase == corev1.PodRunning:
			picked.Tunnels = slices.SortedFunc(slices.Values(tunnels), netip.Addr.Compare)
		}
	}
	slices.SortFunc(picked.Pods, func(a, b Remote) int { return a.Addresses[0].Compare(b.Addresses[0]) })
	return picked
}

// rules returns what lets in, or out to, the picked pods on a rule's ports.
func (p Picked) rules(d direction, ports []port) []rule {
	var rules []rule
	at := map[string]int{}
	add := func(addresses []netip.Addr, ports []port) {
		for _, address := range addresses {
			key := digest(ports)
			if _, known := at[key]; !known {
				at[key], rules = len(rules), append(rules, rule{ports: ports})
			}
			rules[at[key]].peers = append(rules[at[key]].peers, only(address).peer())
		}
	}
	for _, pod := range p.Pods {
		if d == ingress || len(ports) == 0 {
			add(pod.Addresses, ports)
		} else if resolved := pod.resolve(ports); len(resolved) > 0 {
			add(pod.Addresses, resolved)
		}
	}
	if d == egress {
		ports = routePorts()
	}
	add(p.Tunnels, ports)
	return rules
}

// resolve gives numbers to named ports, which mean nothing beside an address.
func (r Remote) resolve(ports []port) []port {
	var resolved []port
	for _, p := range ports {
		if !named(p) {
			resolved = append(resolved, p)
		} else if number := (&Pod{Ports: r.Ports}).PortNamed(p.Port.StrVal, protocolOf(p)); number != 0 {
			resolved = append(resolved, numbered(protocolOf(p), number))
		}
	}
	return resolved
}
