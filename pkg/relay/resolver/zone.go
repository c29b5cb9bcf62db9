package resolver

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// zone decides what a name means to a pod. It does no I/O.
type zone struct {
	link       string
	directory  contract.Directory
	hostDomain string
	// copyOf returns the link's Service of that name in the host, or nil.
	copyOf func(contract.Service) *corev1.Service
}

// meaning is what a name stands for. Its zero value is that of a name that does not exist.
type meaning struct {
	// forward is the name to put to the host's DNS. For a Service, it ends in inHost where the pod's ends in atHome.
	forward, inHost, atHome string
	// alias is the target of an ExternalName Service, in the home's terms.
	alias string
	// unlisted is the Service that the name would be, if the pod's policy listed it.
	unlisted contract.Service
}

// lookup returns what a name, which ends in a dot, means to the pods of one namespace.
func (z zone) lookup(asker *contract.Names, name string) meaning {
	home := asker.Domain()
	rest, isHomes := under(name, home)
	// One domain may lie under the other, and then the longer one counts.
	if inHost, isHosts := under(name, z.hostDomain); isHosts && (!isHomes || len(z.hostDomain) > len(home)) {
		if _, service, kind := split(inHost); kind == "svc" && opensHosts(asker, service) {
			return meaning{forward: name}
		}
		return meaning{}
	} else if !isHomes {
		return meaning{forward: name}
	}

	prefix, service, kind := split(rest)
	at := func(host contract.Service) meaning {
		m := meaning{inHost: host.Name + "." + host.Namespace + "." + kind + "." + z.hostDomain + ".", atHome: service.Name + "." + service.Namespace + "." + kind + "." + home + "."}
		m.forward = prefix + m.inHost
		return m
	}
	served := z.directory.Of(service.Namespace)
	switch {
	case kind == "pod" && served != nil:
		return at(contract.Service{Namespace: served.HostNamespace, Name: service.Name})
	case kind != "svc":
		return meaning{}
	case service.IsAPIService() && asker.APIAccess == contract.APIAccessHome:
		prefix = strings.Replace(prefix, "_https.", "_"+contract.TargetAPI+".", 1)
		return at(contract.Service{Namespace: contract.Namespace, Name: contract.RelayName(z.link)})
	}
	host, carried := z.place(asker, service)
	switch copied := z.copyOf(host); {
	case carried && copied != nil && copied.Spec.Type != corev1.ServiceTypeExternalName:
		return at(host)
	case carried && copied != nil && prefix == "":
		return meaning{alias: z.atHome(asker, strings.TrimSuffix(copied.Spec.ExternalName, ".")+".")}
	case copied == nil && opensHosts(asker, service) && !slices.Contains(asker.Services, service):
		return at(service)
	case served == nil && !carried && !service.IsAPIService() && !searched(prefix, service, home):
		return meaning{unlisted: service}
	}
	return meaning{}
}

// place returns where the copy of a home's Service would be, and false if these pods get none.
func (z zone) place(asker *contract.Names, service contract.Service) (contract.Service, bool) {
	if at := slices.IndexFunc(asker.Borrowed, func(b contract.Borrowed) bool { return b.Service == service }); at >= 0 {
		return contract.Service{Namespace: asker.HostNamespace, Name: asker.Borrowed[at].Copy}, true
	}
	served := z.directory.Of(service.Namespace)
	if served == nil || service.IsAPIService() || slices.ContainsFunc(served.Borrowed, func(b contract.Borrowed) bool { return b.Copy == service.Name }) {
		return contract.Service{}, false
	}
	return contract.Service{Namespace: served.HostNamespace, Name: service.Name}, true
}

// atHome puts a name from the host into the home's terms.
func (z zone) atHome(asker *contract.Names, name string) string {
	// A copy's target is in the domain that the fleet states, which is the default if it states none.
	for _, domain := range []string{z.hostDomain, cmp.Or(asker.HostDomain, contract.DefaultClusterDomain)} {
		if _, inside := under(name, domain); inside {
			return contract.Rename(name, domain, asker.Domain(), z.directory.AtHome)
		}
	}
	return name
}

func opensHosts(asker *contract.Names, service contract.Service) bool {
	if service.IsAPIService() {
		return asker.APIAccess == contract.APIAccessHost
	}
	return slices.Contains(asker.HostServices, service) || slices.Contains(asker.HostServices, contract.Service{Namespace: service.Namespace, Name: "*"})
}

// searched is true of a name that a pod's search path has made out of one that was whole already.
func searched(prefix string, service contract.Service, domain string) bool {
	return service.Namespace == "svc" || strings.HasSuffix("."+prefix+service.Name+"."+service.Namespace, "."+domain)
}

// under returns what comes before a domain in a name, in lower case.
func under(name, domain string) (string, bool) {
	rest, inside := strings.CutSuffix("."+strings.ToLower(name), "."+domain+".")
	return strings.TrimPrefix(rest, "."), inside
}

// split takes db-0.db.shop.svc apart. The kind is empty if there are too few labels.
func split(rest string) (prefix string, service contract.Service, kind string) {
	labels := strings.Split(rest, ".")
	n := len(labels)
	if n < 3 {
		return "", service, ""
	}
	for _, label := range labels[:n-3] {
		prefix += label + "."
	}
	return prefix, contract.Service{Namespace: labels[n-2], Name: labels[n-3]}, labels[n-1]
}
