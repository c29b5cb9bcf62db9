// Package rights renders a link's accounts, with the rights that the agent's code uses.
// Whatever they say, package confine keeps a link's writes to its own objects,
// except for a resource that is granted rbac.Amend or rbac.Report.
package rights

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// homeClusterRights are a link's, all over its home.
func homeClusterRights(l *link.Link) []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{
		rbac.Allow("update patch", "", "nodes/status"),
		rbac.Allow(rbac.Read, "", "nodes"),
		rbac.Allow("create patch "+rbac.Amend, "", "events"),
	}
	if l.Nodes.Mode == contract.NodesPerNode {
		rules = append(rules, rbac.Allow(rbac.Write, "", "nodes"))
	}
	return rules
}

// homeNamespaceRights are a link's, in a home namespace that it serves.
func homeNamespaceRights(l *link.Link, o *contract.Offload) []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{
		rbac.Allow(rbac.Read+"delete", "", "pods"),
		rbac.Allow("update patch", "", "pods/status"),
		rbac.Allow(rbac.Read, "", "configmaps secrets serviceaccounts"),
		rbac.Allow("create", "", "pods/eviction"),
		rbac.Allow("get", "", "namespaces", o.Namespace),
	}
	if o.APIAccess == contract.APIAccessHome {
		rules = append(rules, rbac.Allow("create", "", "serviceaccounts/token"), rbac.Allow("patch", "", "serviceaccounts", contract.VoucherName(l.ID)))
	}
	if l.Scheduling == contract.SchedulingHost {
		rules = append(rules, rbac.Allow("create", "", "pods/binding"))
	}
	for _, kind := range o.Reflect {
		rules = append(rules, reflectedAtHome(kind)...)
	}
	return rules
}

// homeLeaseRights are a link's, in the home's kube-node-lease.
func homeLeaseRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{rbac.Allow("get create update patch", coordinationv1.GroupName, "leases")}
}

// homeSystemRights are a link's, in Exclave's namespace at home.
func homeSystemRights(l *link.Link) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rbac.Allow("create", "", "serviceaccounts/token", contract.LinkName(l.ID)),
		rbac.Allow("create", "", "configmaps"),
		rbac.Allow("get update patch delete", "", "configmaps", contract.LinkStatusName(l.ID)),
	}
}

// hostClusterRights are a link's, all over its host. Its relay tells it what others' pods use of each node.
func hostClusterRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{rbac.Allow(rbac.Read, "", "nodes"), rbac.Allow("list watch", schedulingv1.GroupName, "priorityclasses")}
}

// hostNamespaceRights are a link's, in one of its mapped namespaces.
func hostNamespaceRights(o *contract.Offload) []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{
		rbac.Allow(rbac.Read+rbac.Write, "", "configmaps pods podtemplates secrets serviceaccounts"),
		rbac.Allow("get", "", "resourcequotas", contract.QuotaName),
		rbac.Allow("update patch", "", "pods/ephemeralcontainers pods/resize"),
		rbac.Allow("get create", "", "pods/attach pods/exec pods/portforward"),
		rbac.Allow("get", "", "pods/log"),
		rbac.Allow("get", "", "namespaces", o.HostNamespace),
		rbac.Allow("list watch", "", "events"),
	}
	for _, kind := range o.Reflect {
		rules = append(rules, rbac.Allow(rbac.Read+rbac.Write, groupOf(kind), kind.Resource))
	}
	return rules
}

// hostSystemRights are a link's, in Exclave's namespace in its host.
func hostSystemRights(l *link.Link) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rbac.Allow("create", "", "serviceaccounts/token", contract.LinkName(l.ID)),
		rbac.Allow(rbac.Read, "", "configmaps", contract.StateName, contract.GrantsName(l.ID)),
		rbac.Allow("get patch", "", "serviceaccounts", contract.TermName(l.ID)),
	}
}

func groupOf(kind contract.ReflectedKind) string {
	return schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind).Group
}
