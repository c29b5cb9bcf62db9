package policies

import (
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	discoveryv1client "k8s.io/client-go/kubernetes/typed/discovery/v1"
	networkingv1client "k8s.io/client-go/kubernetes/typed/networking/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

// view is what a link sees of NetworkPolicies in both its clusters, under one config.
type view struct {
	link   *link.Link
	config *contract.Link
	// spaces is by home namespace.
	spaces           map[string]*space
	homeAPI, hostAPI *cluster.Cache[discoveryv1.EndpointSlice]
	// decoded saves ownPeers, its only user, from decoding a pod that has not changed.
	decoded map[*cluster.Pod]*netpol.Pod
}

// space is one offloaded namespace.
type space struct {
	*contract.Offload
	home, host *cluster.Cache[netpol.Policy]
	namespace  *cluster.Cache[corev1.Namespace]
	live       liveList
	// applied is nil until the copier has had something to say.
	applied watched.Value[*applied]
}

func openView(ctx context.Context, l *link.Link, config *contract.Link) *view {
	policies := func(end *kube.Connection, namespace string) *cluster.Cache[netpol.Policy] {
		return cluster.Open[netpol.Policy](ctx, l.Informers, end, cluster.NewSource("networkpolicies "+namespace, &netpol.Policy{}, cluster.Selector{},
			func(c *kube.Connection) networkingv1client.NetworkPolicyInterface {
				return c.Client.NetworkingV1().NetworkPolicies(namespace)
			}))
	}
	api := cluster.NewSource("endpointslices default", &discoveryv1.EndpointSlice{}, cluster.Selector{Name: "kubernetes"},
		func(c *kube.Connection) discoveryv1client.EndpointSliceInterface {
			return c.Client.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault)
		})
	v := &view{
		link: l, config: config, spaces: map[string]*space{},
		homeAPI: cluster.Open[discoveryv1.EndpointSlice](ctx, l.Informers, l.Home, api),
		hostAPI: cluster.Open[discoveryv1.EndpointSlice](ctx, l.Informers, l.Host, api),
	}
	for i := range config.Offloads {
		o := &config.Offloads[i]
		v.spaces[o.Namespace] = &space{
			Offload: o, home: policies(l.Home, o.Namespace), host: policies(l.Host, o.HostNamespace),
			namespace: cluster.Open[corev1.Namespace](ctx, l.Informers, l.Home, cluster.NewSource("namespaces", &corev1.Namespace{}, cluster.Selector{Name: o.Namespace},
				func(c *kube.Connection) corev1client.NamespaceInterface { return c.Client.CoreV1().Namespaces() })),
		}
	}
	return v
}

// knows reports whether a namespace's policies and labels have been read.
func (v *view) knows(namespace string) bool {
	s := v.spaces[namespace]
	return s != nil && s.home.Synced() && s.namespace.Synced()
}

// knowsLabels is false while a namespace's are on their way. One that cannot be read holds up no other.
func (v *view) knowsLabels() bool {
	for _, s := range v.spaces {
		if !s.namespace.Synced() && s.namespace.Problem() == "" {
			return false
		}
	}
	return true
}

func (v *view) home() netpol.Cluster {
	return netpol.Cluster{
		PodRanges: netpol.Ranges(v.config.Home.PodCIDRs...),
		Policies: func(namespace string) []*netpol.Policy {
			if s := v.spaces[namespace]; s != nil {
				return v.followed(s.home.List())
			}
			return nil
		},
		Labels: func(name string) labels.Set {
			if s := v.spaces[name]; s != nil {
				if namespace := s.namespace.Get("", name); namespace != nil {
					return namespace.Labels
				}
			}
			return labels.Set{corev1.LabelMetadataName: name}
		},
	}
}

// followed returns those of a home's policies that follow its pods.
func (v *view) followed(policies []*netpol.Policy) []*netpol.Policy {
	// Where two clusters host each other's pods, a copy must not be copied back.
	reverse := contract.LinkID(v.config.Host.Name, v.config.Home.Name)
	return slices.DeleteFunc(policies, func(p *netpol.Policy) bool { return netpol.IsOpening(p) || p.Labels[contract.LinkLabel] == reverse })
}

// inHost returns the link's policies in a mapped namespace, and the host's own.
func (v *view) inHost(s *space) (ours, theirs []*netpol.Policy) {
	for _, p := range s.host.List() {
		switch {
		case p.Labels[contract.LinkLabel] != v.link.ID:
			theirs = append(theirs, p)
		case p.Labels[contract.FleetLabel] == "": // Any that was rendered for the link is the reconciler's, until it hands that over.
			ours = append(ours, p)
		}
	}
	return ours, theirs
}

func (v *view) site(s *space, peers netpol.Peers) *netpol.Site {
	site := &netpol.Site{
		Link: v.config, Offload: s.Offload, Home: v.home(), Peers: peers,
		HostRanges: netpol.Ranges(v.config.Host.PodCIDRs...), HomeAPI: endpoints(v.homeAPI), HostAPI: endpoints(v.hostAPI),
	}
	if len(site.HostRanges) > 0 || !slices.ContainsFunc(s.home.List(), netpol.HasBlocks) {
		return site
	}
	for _, pod := range v.link.HostPods.By(cluster.ByLink, v.link.ID) {
		site.HostPods = append(site.HostPods, netpol.NewPod(pod.Decode()).Addresses...)
	}
	slices.SortFunc(site.HostPods, netip.Addr.Compare)
	return site
}

func endpoints(api *cluster.Cache[discoveryv1.EndpointSlice]) []netip.AddrPort {
	var all []netip.AddrPort
	for _, slice := range api.List() {
		for _, e := range slice.Endpoints {
			for _, port := range slice.Ports {
				if address, err := netip.ParseAddr(e.Addresses[0]); err == nil && port.Port != nil {
					all = append(all, netip.AddrPortFrom(address, uint16(*port.Port)))
				}
			}
		}
	}
	return all
}
