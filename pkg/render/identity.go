package render

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// homeIdentity adds a link's account at home, with its rights there.
func (r *renderer) homeIdentity(l *link) {
	name := r.linkAccount(l)
	r.grant(l.meta("", name), l.account(), slices.Concat(homeClusterRights(l), homeVolumeRights(), servedNodes(l), r.snapshotRights(l)))
	r.grant(l.meta(contract.Namespace, name), l.account(), homeSystemRights(l))
	r.grant(l.meta(corev1.NamespaceNodeLease, name), l.account(), homeLeaseRights(l))
	for i := range l.Offloads {
		o := &l.Offloads[i]
		r.grant(l.offloadMeta(o, o.Namespace, name), l.account(), slices.Concat(homeNamespaceRights(l, o), homeClaimRights(), homeServiceRights(l), servedUnbound(l)))
	}
}

// snapshotRights let the reconciler of a Pull host read, over the link, what
// its render needs of the live home.
func (r *renderer) snapshotRights(l *link) []rbacv1.PolicyRule {
	if l.host.Delivery != fleet.Pull || l.Agent.Cluster != l.Host.Name {
		return nil
	}
	var rules []rbacv1.PolicyRule
	if slices.ContainsFunc(l.policies, hasGlobs) {
		rules = append(rules, allow("list watch", "", "namespaces"))
	}
	if slices.ContainsFunc(l.policies, func(p *fleet.Policy) bool { return p.RBAC.Mirror && p.RBAC.From == fleet.RBACFromLive }) {
		rules = append(rules,
			allow("list watch", "", "serviceaccounts"),
			allow("list watch", rbacv1.GroupName, "clusterrolebindings clusterroles rolebindings roles"))
	}
	return rules
}

// hostIdentity adds a link's account in its host, with its rights there.
func (r *renderer) hostIdentity(l *link) {
	name := r.linkAccount(l)
	r.grant(l.meta("", name), l.account(), append(hostClusterRights(l), hostVolumeRights(l)...))
	r.grant(l.meta(contract.Namespace, name), l.account(), hostSystemRights(l))
	for i := range l.Offloads {
		o := &l.Offloads[i]
		r.grant(l.offloadMeta(o, o.HostNamespace, name), l.account(), slices.Concat(hostNamespaceRights(l, o), hostClaimRights(), hostServiceRights()))
	}
}

func (r *renderer) linkAccount(l *link) (name string) {
	name = contract.LinkName(l.ID)
	r.add(&corev1.ServiceAccount{ObjectMeta: l.meta(contract.Namespace, name), AutomountServiceAccountToken: new(false)})
	return name
}

// account is the link's identity, in its home and in its host alike.
func (l *link) account() []rbacv1.Subject { return systemAccount(contract.LinkName(l.ID)) }

func systemAccount(name string) []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: contract.Namespace, Name: name}}
}

// grant adds a role and its binding under one name: cluster-wide when meta has
// no namespace. A binding's role thus never changes, which Kubernetes would refuse.
func (r *renderer) grant(meta metav1.ObjectMeta, subjects []rbacv1.Subject, rules []rbacv1.PolicyRule) {
	if len(rules) == 0 {
		return
	}
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name}
	if meta.Namespace != "" {
		r.add(&rbacv1.Role{ObjectMeta: meta, Rules: rules}, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects})
		return
	}
	role.Kind = "ClusterRole"
	r.add(&rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules}, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects})
}

// allow makes a rule from verbs and resources, each separated by spaces. With
// names, it covers those objects alone.
func allow(verbs, group, resources string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources), ResourceNames: names}
}
