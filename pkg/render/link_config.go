package render

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/render/link"
)

func (r *renderer) resolveLinks() []*link.Link {
	var links []*link.Link
	for _, l := range link.At(r.Fleet, r.Cluster.Name) {
		links = append(links, r.resolve(l))
	}
	r.refuseOwnNamespaces(link.WithHost(links, r.Cluster.Name))
	own := link.WithHome(links, r.Cluster.Name)
	for _, l := range own {
		l.Alone, l.HasSiblings = len(own) == 1 && !r.Cluster.RunsPods, len(own) > 1
	}
	return links
}

// resolve turns what the fleet says of a link into its agent's config.
func (r *renderer) resolve(l *fleet.Link) *link.Link {
	home, host, peering := r.Fleet.Cluster(l.Home), r.Fleet.Cluster(l.Host), r.Fleet.Peering(l.Peering)
	config := contract.Link{
		Version: contract.LinkVersion,
		ID:      contract.LinkID(l.Home, l.Host),
		Fleet:   r.Fleet.Name,
		Peering: l.Peering,
		Home:    contract.Home{Cluster: linkEnd(home), RunsPods: home.RunsPods},
		Host: contract.Host{
			Cluster:         linkEnd(host),
			State:           contract.State(host.State),
			Labels:          host.Labels,
			PodSecurity:     host.Hosting.PodSecurity,
			StorageClass:    host.Hosting.StorageClass,
			StorageClasses:  host.Hosting.StorageClasses,
			PriorityClasses: host.Hosting.PriorityClasses,
		},
		Agent: contract.Agent{
			RunIn:       contract.RunIn(peering.Agent.RunIn),
			Cluster:     l.AgentCluster,
			Replicas:    peering.Agent.Replicas,
			Certificate: (*contract.Certificate)(peering.Agent.Certificate),
		},
		Nodes:      nodesConfig(peering.Nodes),
		Quota:      peering.Quota,
		Scheduling: contract.Scheduling(peering.Scheduling),
		Network:    contract.Network(peering.Network),
	}
	if !home.RunsPods && l.AgentCluster != "" {
		config.Agent.Address = r.Fleet.Cluster(l.AgentCluster).Address
	}
	config.Host.Shared, config.Home.UnseenPods = sharesHost(r.Fleet, l), hasUnseenPods(r.Fleet, l)
	config.Image, config.ImagePullSecrets = r.Fleet.Image, r.Fleet.ImagePullSecrets
	config.Home.RoutedCIDRs = routedCIDRs(r.Fleet, l)
	var policies []*fleet.Policy
	for _, name := range l.Policies {
		policies = append(policies, r.Fleet.Policy(name))
	}
	config.Offloads = r.offloads(host, policies)
	return &link.Link{Link: config, HostCluster: host, Policies: policies}
}

func linkEnd(c *fleet.Cluster) contract.Cluster {
	end := contract.Cluster{Name: c.Name, Endpoints: c.Endpoints, PodCIDRs: c.PodCIDRs}
	if c.ClusterDomain != contract.DefaultClusterDomain {
		end.ClusterDomain = c.ClusterDomain
	}
	return end
}

func nodesConfig(n fleet.Nodes) contract.Nodes {
	selector := func(s fleet.Selector) contract.NodeSelector {
		return contract.NodeSelector{
			Names:         s.Names,
			LabelSelector: metav1.LabelSelector{MatchLabels: s.MatchLabels, MatchExpressions: s.MatchExpressions},
		}
	}
	nodes := contract.Nodes{Mode: contract.NodeMode(n.Mode), KeepNames: n.KeepNames, Labels: n.Labels, Taints: n.Taints, Elastic: (*contract.Elastic)(n.Elastic)}
	if n.Selector != nil {
		nodes.Selector = selector(*n.Selector)
	}
	for _, pool := range n.Pools {
		nodes.Pools = append(nodes.Pools, contract.Pool{Name: pool.Name, Selector: selector(pool.Selector), Elastic: (*contract.Elastic)(pool.Elastic)})
	}
	return nodes
}

func offloadConfig(p *fleet.Policy, host *fleet.Cluster, namespace string) contract.Offload {
	offload := contract.Offload{
		Namespace:         namespace,
		HostNamespace:     p.HostNamespace(namespace),
		Policy:            p.Name,
		PodSelector:       p.PodSelector,
		Placement:         contract.Placement(p.Placement),
		APIAccess:         contract.APIAccess(p.APIAccess),
		MirrorRBAC:        p.RBAC.Mirror,
		OnDisconnect:      contract.OnDisconnect(p.OnDisconnect),
		HostClaims:        p.HostClaims,
		HostSchedulerName: p.HostSchedulerName,
		KeepTogether:      p.KeepTogether,
		Preference:        p.Preference(host),
		WaitForRoom:       p.WaitForRoom,
	}
	for _, service := range p.Services {
		offload.Services = append(offload.Services, contract.Service(service))
	}
	for _, service := range p.HostServices {
		offload.HostServices = append(offload.HostServices, contract.Service(service))
	}
	for _, kind := range p.Reflect {
		offload.Reflect = append(offload.Reflect, contract.ReflectedKind(kind))
	}
	return offload
}

// linkConfig adds the ConfigMap that the link's agent reads.
func (r *renderer) linkConfig(l *link.Link) {
	meta := l.Meta(contract.Namespace, contract.LinkName(l.ID))
	meta.Labels[contract.ConfigLabel] = contract.LinkConfig
	// The agent tells the pods of a refused namespace why they wait.
	config := l.Link
	config.Offloads = slices.SortedFunc(slices.Values(slices.Concat(l.Offloads, l.Refused)), byNamespace)
	r.Add(&corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{contract.LinkKey: contract.ConfigText(&config)}})
}

func sharesHost(f *fleet.Fleet, l *fleet.Link) bool {
	for i := range f.Links {
		if other := &f.Links[i]; other.Host == l.Host && other.Home != l.Home {
			return true
		}
	}
	return false
}

func hasUnseenPods(f *fleet.Fleet, l *fleet.Link) bool {
	if f.Cluster(l.Home).RunsPods || contract.Network(f.Peering(l.Peering).Network) != contract.Routed {
		return false
	}
	return slices.ContainsFunc(link.From(f, l.Home), func(other fleet.Link) bool {
		return slices.ContainsFunc(other.Policies, func(policy string) bool { return !slices.Contains(l.Policies, policy) })
	})
}

func byNamespace(a, b contract.Offload) int { return strings.Compare(a.Namespace, b.Namespace) }
