package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// mirrored holds some of a link's offloads, by home namespace.
type mirrored map[string]*contract.Offload

// mirror gives the accounts of a link's namespaces the rights in the host that
// they have at home, as far as the host's terms allow.
func (r *renderer) mirror(l *link) {
	targets := mirrored{}
	var catalogs []*catalog
	sources := map[*catalog]mirrored{}
	for i := range l.Offloads {
		o := &l.Offloads[i]
		if !o.MirrorRBAC {
			continue
		}
		c := r.catalogOf(r.Fleet.Policy(o.Policy))
		if sources[c] == nil {
			catalogs, sources[c] = append(catalogs, c), mirrored{}
		}
		targets[o.Namespace], sources[c][o.Namespace] = o, o
		for _, name := range append([]string{"default"}, c.accounts[o.Namespace]...) {
			r.mirrorAccount(l, o, name)
		}
	}
	for _, c := range catalogs {
		for _, b := range c.bindings {
			if subjects, from := sources[c].subjects(b); len(subjects) > 0 {
				b.position = cmp.Or(b.position, r.Fleet.Policy(from.Policy).Position)
				r.mirrorBinding(l, c, b, subjects, targets)
			}
		}
	}
}

func (r *renderer) mirrorAccount(l *link, o *contract.Offload, name string) {
	name = contract.MirroredAccount(name)
	if r.find(objectKey{accountKind, o.HostNamespace, name}) == nil {
		r.add(&corev1.ServiceAccount{ObjectMeta: l.offloadMeta(o, o.HostNamespace, name)})
	}
}

// subjects returns those of a binding's subjects that are accounts of these
// namespaces, by their names in the host, and the offload of the first.
func (m mirrored) subjects(b binding) (subjects []rbacv1.Subject, first *contract.Offload) {
	const userPrefix, groupPrefix = "system:serviceaccount:", "system:serviceaccounts:"
	add := func(namespace, account string) {
		o := m[namespace]
		if o == nil {
			return
		}
		subject := rbacv1.Subject{Kind: rbacv1.GroupKind, APIGroup: rbacv1.GroupName, Name: groupPrefix + o.HostNamespace}
		if account != "" {
			subject = rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: o.HostNamespace, Name: contract.MirroredAccount(account)}
		}
		if !slices.Contains(subjects, subject) {
			subjects, first = append(subjects, subject), cmp.Or(first, o)
		}
	}
	for _, s := range b.subjects {
		switch {
		case s.Kind == rbacv1.ServiceAccountKind && s.Name != "":
			add(cmp.Or(s.Namespace, b.namespace), s.Name)
		case s.Kind == rbacv1.UserKind && strings.HasPrefix(s.Name, userPrefix):
			if namespace, account, _ := strings.Cut(s.Name[len(userPrefix):], ":"); len(validation.IsDNS1123Subdomain(account)) == 0 {
				add(namespace, account)
			}
		case s.Kind == rbacv1.GroupKind && strings.HasPrefix(s.Name, groupPrefix):
			add(s.Name[len(groupPrefix):], "")
		case s.Kind == rbacv1.GroupKind && (s.Name == "system:serviceaccounts" || s.Name == "system:authenticated"):
			for _, namespace := range slices.Sorted(maps.Keys(m)) {
				add(namespace, "")
			}
		}
	}
	return subjects, first
}

// mirrorBinding copies a binding's rules, never its reference: a role of the
// same name in the host may grant anything.
func (r *renderer) mirrorBinding(l *link, c *catalog, b binding, subjects []rbacv1.Subject, targets mirrored) {
	rules, known := c.rules(b)
	if !known {
		if !c.live {
			r.warnf(b.position, "%s is not mirrored, because the home's manifests have no %s %q; add it, or set rbac.from to Live", b.objectKey, b.role.Kind, b.role.Name)
		}
		return
	}
	name := mirrorName(c, b)
	if b.namespace != "" {
		if targets[b.namespace] == nil {
			r.warnf(b.position, "%s is not mirrored, because namespace %q is not offloaded with its RBAC to the same hosts as its subjects", b.objectKey, b.namespace)
			return
		}
		targets = mirrored{b.namespace: targets[b.namespace]}
	} else if slices.Contains(l.host.Hosting.ClusterRoles, b.role.Name) {
		kept, left := clusterLimits().narrow(rules, c.groups)
		r.warnLeftOut(b, "outside the mapped namespaces", left)
		r.grant(l.meta("", name+":"+l.ID), subjects, append(kept, readableURLs(rules)...))
	} else {
		r.warnf(b.position, "%s is narrowed to the mapped namespaces; to mirror it cluster-wide, add %q to the host's hosting.clusterRoles", b.objectKey, b.role.Name)
	}

	narrowed := map[contract.APIAccess][]rbacv1.PolicyRule{}
	for _, namespace := range slices.Sorted(maps.Keys(targets)) {
		o := targets[namespace]
		if _, done := narrowed[o.APIAccess]; !done {
			kept, left := namespaceLimits(o.APIAccess).narrow(rules, c.groups)
			r.warnLeftOut(b, "in the mapped namespaces", left)
			narrowed[o.APIAccess] = kept
			if r.sharesQuota(l, o) && makesPods(kept) {
				r.warnf(b.position, "%s lets pods be made directly in a host, where they get only the share of the quota of Peering %q that their namespace has at the time; make them at home to reach all of it", b.objectKey, l.Peering)
			}
		}
		r.grant(l.offloadMeta(o, o.HostNamespace, name), subjects, narrowed[o.APIAccess])
	}
}

// mirrorName keeps apart the bindings of both kinds and both sources.
func mirrorName(c *catalog, b binding) string {
	name := "exclave"
	if c.live {
		name += "-live"
	}
	if b.namespace == "" {
		name += "-cluster"
	}
	return name + "-mirror:" + b.name
}

func (r *renderer) warnLeftOut(b binding, where string, left grants) {
	if len(left) > 0 {
		r.warnf(b.position, "%s is mirrored without what could lift a host's limits; left out %s: %s", b.objectKey, where, left)
	}
}
