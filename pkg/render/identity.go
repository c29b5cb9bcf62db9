package render

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// homeIdentity adds a link's account at home, with its rights there.
func (r *renderer) homeIdentity(l *link) {
	name := r.linkAccount(l)
	r.grant(l.meta("", name), l.account(), slices.Concat(homeClusterRights(l), homeVolumeRights(), servedNodes(l), r.snapshotRights(l)))
	r.grant(l.meta(contract.Namespace, name), l.account(), homeSystemRights(l))
	r.grant(l.meta(corev1.NamespaceNodeLease, name), l.account(), homeLeaseRights())
	for i := range l.Offloads {
		o := &l.Offloads[i]
		r.grant(l.offloadMeta(o, o.Namespace, name), l.account(), slices.Concat(homeNamespaceRights(l, o), homeClaimRights(), homeServiceRights(l), homeBudgetRights(), servedUnbound(l)))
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
	r.grant(l.meta("", name), l.account(), append(hostClusterRights(), hostVolumeRights(l)...))
	r.grant(l.meta(contract.Namespace, name), l.account(), hostSystemRights(l))
	for i := range l.Offloads {
		o := &l.Offloads[i]
		r.grant(l.offloadMeta(o, o.HostNamespace, name), l.account(), slices.Concat(hostNamespaceRights(o), hostClaimRights(), hostBudgetRights(), hostServiceRights()))
	}
}

func (r *renderer) linkAccount(l *link) (name string) {
	name = contract.LinkName(l.ID)
	r.add(&corev1.ServiceAccount{ObjectMeta: l.meta(contract.Namespace, name), AutomountServiceAccountToken: new(false)})
	return name
}

// account is the link's identity, in its home and in its host alike.
func (l *link) account() []rbacv1.Subject { return systemAccount(contract.LinkName(l.ID)) }
