package rights

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// AtHome adds a link's account at home, with its rights there.
func AtHome(out *output.Set, l *link.Link) {
	name := linkAccount(out, l)
	out.Grant(l.Meta("", name), l.Account(), slices.Concat(homeClusterRights(l), homeVolumeRights(), servedNodes(l), snapshotRights(l)))
	out.Grant(l.Meta(contract.Namespace, name), l.Account(), homeSystemRights(l))
	out.Grant(l.Meta(corev1.NamespaceNodeLease, name), l.Account(), homeLeaseRights())
	for i := range l.Offloads {
		o := &l.Offloads[i]
		out.Grant(l.OffloadMeta(o, o.Namespace, name), l.Account(), slices.Concat(homeNamespaceRights(l, o), homeClaimRights(o), homeServiceRights(l), homeBudgetRights(), servedUnbound(l), homePlacingRights(l, o)))
	}
}

// snapshotRights let the reconciler of a Pull host read, over the link, what
// its render needs of the live home.
func snapshotRights(l *link.Link) []rbacv1.PolicyRule {
	if l.HostCluster.Delivery != fleet.Pull || l.Agent.Cluster != l.Host.Name {
		return nil
	}
	var rules []rbacv1.PolicyRule
	if slices.ContainsFunc(l.Policies, link.HasGlobs) {
		rules = append(rules, rbac.Allow("list watch", "", "namespaces"))
	}
	if slices.ContainsFunc(l.Policies, func(p *fleet.Policy) bool { return p.RBAC.Mirror && p.RBAC.From == fleet.RBACFromLive }) {
		rules = append(rules,
			rbac.Allow("list watch", "", "serviceaccounts"),
			rbac.Allow("list watch", rbacv1.GroupName, "clusterrolebindings clusterroles rolebindings roles"))
	}
	return rules
}

// InHost adds a link's account in its host, with its rights there.
func InHost(out *output.Set, l *link.Link) {
	name := linkAccount(out, l)
	out.Grant(l.Meta("", name), l.Account(), append(hostClusterRights(), hostVolumeRights(l)...))
	out.Grant(l.Meta(contract.Namespace, name), l.Account(), hostSystemRights(l))
	for i := range l.Offloads {
		o := &l.Offloads[i]
		out.Grant(l.OffloadMeta(o, o.HostNamespace, name), l.Account(), slices.Concat(hostNamespaceRights(o), hostClaimRights(o), hostBudgetRights(), hostServiceRights()))
	}
}

func linkAccount(out *output.Set, l *link.Link) (name string) {
	name = contract.LinkName(l.ID)
	out.Add(&corev1.ServiceAccount{ObjectMeta: l.Meta(contract.Namespace, name), AutomountServiceAccountToken: new(false)})
	return name
}
