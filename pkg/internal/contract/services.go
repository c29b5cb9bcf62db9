package contract

import "strings"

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
	// ClusterDomain is the domain of a home's names.
	ClusterDomain = "cluster.local"
)

// Names tells a host's relay where the Services of one offload are in the host.
type Names struct {
	Version       int        `json:"version"`
	Namespace     string     `json:"namespace"`
	HostNamespace string     `json:"hostNamespace"`
	Borrowed      []Borrowed `json:"borrowed,omitempty"`
}

// Borrowed is a Service from a home namespace that the link does not serve. Its
// copy lies in the host namespace of the pods that use it.
type Borrowed struct {
	Service
	Copy string `json:"copy"`
}

// Names returns where an offload's Services are in the host.
func (l *Link) Names(o *Offload) Names {
	names := Names{Version: NamesVersion, Namespace: o.Namespace, HostNamespace: o.HostNamespace}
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

// Renames reports whether the host's DNS would get some of an offload's names
// wrong, so that its pods must ask the relay.
func (o *Offload) Renames() bool { return o.HostNamespace != o.Namespace || len(o.Services) > 0 }

// IsAPIService is true of the Service that every cluster has for its own API server.
func (s Service) IsAPIService() bool { return s == Service{Namespace: "default", Name: "kubernetes"} }

// Directory holds the Names of a link's offloads. Where several borrow a Service, the first counts.
type Directory []Names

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
