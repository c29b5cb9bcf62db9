package render

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// homeServiceRights are a link's, in a home namespace that it serves.
func homeServiceRights(l *link) []rbacv1.PolicyRule {
	// A link that becomes Routed has its tunnel's slices to remove.
	rules := []rbacv1.PolicyRule{allow(read, "", "services"), allow(read+"delete", discoveryv1.GroupName, "endpointslices"), allow(read, networkingv1.GroupName, "networkpolicies")}
	switch {
	case l.Network != contract.Tunnel:
	case l.Home.RunsPods:
		rules = append(rules, allow("create update", discoveryv1.GroupName, "endpointslices"))
	case l.hasSiblings:
		// With no relay at home, this is the only way to the pods in another host.
		rules = append(rules, allow("get create", "", "pods/portforward"))
	}
	return rules
}

// hostServiceRights are a link's, in one of its mapped namespaces.
func hostServiceRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		allow(read+write, "", "services"), allow(read+write, discoveryv1.GroupName, "endpointslices"), allow(read+write, networkingv1.GroupName, "networkpolicies"),
	}
}

// services adds what a link's relays need for its Services, and its rights on those that it borrows.
// A relay dials only what it can read, so its rights are the list of what a stream can reach.
func (r *renderer) services(l *link) {
	relay := contract.RelayName(l.ID)
	tunnels := l.Network == contract.Tunnel
	if r.is(l.Host.Name) {
		// It tells the host's nodes, and Exclave's own pods, from the pods that it must refuse.
		r.grant(l.meta("", "exclave-callers-"+l.ID), systemAccount(relay), []rbacv1.PolicyRule{allow("list watch", "", "nodes")})
		r.grant(l.meta(contract.Namespace, "exclave-callers-"+l.ID), systemAccount(relay), []rbacv1.PolicyRule{allow("list watch", "", "pods")})
	}
	for i := range l.Offloads {
		o := &l.Offloads[i]
		names := l.Names(o)
		if r.is(l.Host.Name) {
			r.names(l, o, names)
			rules := []rbacv1.PolicyRule{allow("list watch", "", "pods services")}
			if tunnels {
				rules = append(rules, allow("get", "", "pods"), allow("delete", discoveryv1.GroupName, "endpointslices"))
			}
			r.grant(l.offloadMeta(o, o.HostNamespace, "exclave-"+relay), systemAccount(relay), rules)
		}
		if !r.is(l.Home.Name) {
			continue
		}
		if l.HasHomeRelay() {
			r.names(l, o, names)
		}
		if l.HasHomeRelay() && tunnels {
			r.grant(l.offloadMeta(o, o.Namespace, "exclave-"+relay), systemAccount(relay),
				[]rbacv1.PolicyRule{allow("get", "", "services"), allow("get delete", discoveryv1.GroupName, "endpointslices")})
		}
		r.borrowing(l, o, names.Borrowed)
	}
}

// borrowing adds the rights on the Services that an offload uses in other namespaces at home.
func (r *renderer) borrowing(l *link, o *contract.Offload, services []contract.Borrowed) {
	subjects := l.account()
	if l.Network == contract.Tunnel && l.HasHomeRelay() {
		subjects = append(subjects, systemAccount(contract.RelayName(l.ID))...)
	}
	names := map[string][]string{}
	for _, service := range services {
		names[service.Namespace] = append(names[service.Namespace], service.Name)
	}
	for _, namespace := range slices.Sorted(maps.Keys(names)) {
		r.ensureNamespace(metav1.ObjectMeta{Name: namespace})
		r.grant(l.offloadMeta(o, namespace, "exclave-services-"+l.ID+"."+o.Namespace), subjects,
			[]rbacv1.PolicyRule{allow(read, "", "services", names[namespace]...), allow(read, discoveryv1.GroupName, "endpointslices")})
	}
}

// names tells this cluster's relay of an offload. Each has its
// own ConfigMap, which stays for as long as that namespace is leaving.
func (r *renderer) names(l *link, o *contract.Offload, names contract.Names) {
	meta := l.offloadMeta(o, contract.Namespace, contract.RelayName(l.ID)+"."+o.Namespace)
	meta.Labels[contract.ConfigLabel] = contract.NamesConfig
	r.add(&corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{contract.NamesKey: contract.ConfigText(&names)}})
}
