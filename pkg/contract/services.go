package contract

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// NamesConfig is ConfigLabel's value on a ConfigMap that holds Names.
	NamesConfig = "names"
	// NamesKey holds them as JSON.
	NamesKey = "names.json"
	// NamesVersion is the version of Names that this release writes and reads.
	NamesVersion = 1

	// RelayLabel on an EndpointSlice names the relay pod that its address belongs to.
	RelayLabel = "exclave.dev/relay"
	// DefaultClusterDomain is the domain of a cluster that states none.
	DefaultClusterDomain = "cluster.local"
	// TunnelLabel holds a link's ID, on the NetworkPolicies at home that let its tunnel through.
	TunnelLabel = "exclave.dev/tunnel"
)

// TunnelName names the ClusterRole at home that may write those policies, and owns them.
func TunnelName(id string) string { return "exclave-tunnel-" + id }

// Names tells a link's relays of one offload: in the host, which names its pods have, and at home, that it is the link's.
type Names struct {
	Version       int    `json:"version"`
	Namespace     string `json:"namespace"`
	HostNamespace string `json:"hostNamespace"`
	// OtherNamespace is its name under the other mapping, where pods from before a change may still run.
	OtherNamespace string     `json:"otherNamespace,omitempty"`
	Borrowed       []Borrowed `json:"borrowed,omitempty"`
	Services       []Service  `json:"services,omitempty"`
	HostServices   []Service  `json:"hostServices,omitempty"`
	APIAccess      APIAccess  `json:"apiAccess,omitempty"`
	// HomeDomain and HostDomain are empty for DefaultClusterDomain.
	HomeDomain string      `json:"homeDomain,omitempty"`
	HostDomain string      `json:"hostDomain,omitempty"`
	Network    LinkNetwork `json:"network,omitzero"`
}

// Domain returns the domain of the home's names.
func (n *Names) Domain() string { return cmp.Or(n.HomeDomain, DefaultClusterDomain) }

// LinkNetwork is the same in all a link's Names.
type LinkNetwork struct {
	Mode        Network  `json:"mode"`
	HomeCIDRs   []string `json:"homeCIDRs,omitempty"`
	HostCIDRs   []string `json:"hostCIDRs,omitempty"`
	RoutedCIDRs []string `json:"routedCIDRs,omitempty"`
}

// Borrowed is a Service from a home namespace that the link does not serve. Its
// copy lies in the host namespace of the pods that use it.
type Borrowed struct {
	Service
	Copy string `json:"copy"`
}

// Names returns where an offload's Services are in the host.
func (l *Link) Names(o *Offload) Names {
	names := Names{
		Version: NamesVersion, Namespace: o.Namespace, HostNamespace: o.HostNamespace,
		Services: o.Services, HostServices: o.HostServices, APIAccess: o.APIAccess, HomeDomain: l.Home.ClusterDomain, HostDomain: l.Host.ClusterDomain,
		Network: LinkNetwork{Mode: l.Network, HomeCIDRs: l.Home.PodCIDRs, HostCIDRs: l.Host.PodCIDRs, RoutedCIDRs: l.Home.RoutedCIDRs},
	}
	names.OtherNamespace = o.Namespace
	if o.HostNamespace == o.Namespace {
		names.OtherNamespace = l.Home.Name + "-" + o.Namespace
	}
	for _, service := range o.Services {
		if served := l.Offload(service.Namespace); served == o || served != nil && !served.Leaving {
			continue
		}
		const longestStem = 44
		stem := strings.TrimRight(service.Name[:min(len(service.Name), longestStem)], "-")
		names.Borrowed = append(names.Borrowed, Borrowed{service, "exclave-" + stem + suffix(l.Home.Name+"/"+service.Namespace+"/"+service.Name)})
	}
	return names
}

// Directory returns the Names of all the link's offloads.
func (l *Link) Directory() Directory {
	directory := make(Directory, len(l.Offloads))
	for i := range l.Offloads {
		directory[i] = l.Names(&l.Offloads[i])
	}
	return directory
}

// IsolationName names the NetworkPolicy that keeps a host's other homes out of a mapped namespace.
const IsolationName = "exclave-isolation"

// IsAPIService is true of the Service that every cluster has for its own API server.
func (s Service) IsAPIService() bool { return s == Service{Namespace: "default", Name: "kubernetes"} }

// Directory holds the Names of a link's offloads. Where several borrow a Service, the first counts.
type Directory []Names

// Of returns the names of a home namespace, or nil.
func (d Directory) Of(namespace string) *Names {
	return d.find(func(names Names) bool { return names.Namespace == namespace })
}

// Mapped returns the names for the pods of a namespace in the host, or nil.
func (d Directory) Mapped(hostNamespace string) *Names {
	return cmp.Or(d.find(func(names Names) bool { return names.HostNamespace == hostNamespace }),
		d.find(func(names Names) bool { return names.OtherNamespace == hostNamespace }))
}

func (d Directory) find(wanted func(Names) bool) *Names {
	if at := slices.IndexFunc(d, wanted); at >= 0 {
		return &d[at]
	}
	return nil
}

// Network returns the link's, which is empty while it has no namespace.
func (d Directory) Network() LinkNetwork {
	if len(d) == 0 {
		return LinkNetwork{}
	}
	return d[0].Network
}

// InHost returns the namespace and name that a home Service has in the host.
func (d Directory) InHost(home Service) Service {
	host := home
	if home.IsAPIService() {
		return host
	}
	for _, names := range d {
		for _, borrowed := range names.Borrowed {
			if borrowed.Service == home {
				return Service{Namespace: names.HostNamespace, Name: borrowed.Copy}
			}
		}
		if names.Namespace == home.Namespace {
			host.Namespace = names.HostNamespace
		}
	}
	return host
}

// AtHome is the reverse of InHost.
func (d Directory) AtHome(host Service) Service {
	for _, names := range d {
		if names.HostNamespace != host.Namespace {
			continue
		}
		for _, borrowed := range names.Borrowed {
			if borrowed.Copy == host.Name {
				return borrowed.Service
			}
		}
		return Service{Namespace: names.Namespace, Name: host.Name}
	}
	return host
}

// Rename rewrites a DNS name such as db-0.db.shop.svc.cluster.local. from one
// cluster's terms to another's. Any other name stays as it is.
func Rename(name, fromDomain, toDomain string, move func(Service) Service) string {
	rest, inDomain := strings.CutSuffix(strings.ToLower(name), "."+fromDomain+".")
	labels := strings.Split(rest, ".")
	n := len(labels)
	if !inDomain || n < 3 || labels[n-1] != "svc" && labels[n-1] != "pod" {
		return name
	}
	moved := move(Service{Namespace: labels[n-2], Name: labels[n-3]})
	labels[n-2], labels[n-3] = moved.Namespace, moved.Name
	return strings.Join(labels, ".") + "." + toDomain + "."
}
