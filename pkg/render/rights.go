package render

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// The rights that the agent's code uses. Whatever they say, confinement keeps a
// link's writes to its own objects, except for a resource that is granted amend.

// homeClusterRights are a link's, all over its home.
func homeClusterRights(l *link) []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{
		allow("update patch", "", "nodes/status"),
		allow(read, "", "nodes"),
		allow("create patch "+amend, "", "events"),
	}
	if l.Nodes.Mode == contract.NodesPerNode {
		rules = append(rules, allow(write, "", "nodes"))
	}
	return rules
}

// homeNamespaceRights are a link's, in a home namespace that it serves.
func homeNamespaceRights(l *link, o *contract.Offload) []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{
		allow(read+"delete", "", "pods"),
		allow("update patch", "", "pods/status"),
		allow(read, "", "configmaps secrets serviceaccounts"),
		allow("create", "", "pods/eviction"),
		allow("get", "", "namespaces", o.Namespace),
	}
	if o.APIAccess == contract.APIAccessHome {
		rules = append(rules, allow("create", "", "serviceaccounts/token"), allow("patch", "", "serviceaccounts", contract.VoucherName(l.ID)))
	}
	if l.Scheduling == contract.SchedulingHost {
		rules = append(rules, allow("create", "", "pods/binding"))
	}
	for _, kind := range o.Reflect {
		rules = append(rules,
			allow(read, groupOf(kind), kind.Resource),
			allow("update patch "+amend, groupOf(kind), kind.Resource+"/status"))
	}
	return rules
}

// homeLeaseRights are a link's, in the home's kube-node-lease.
func homeLeaseRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{allow("get create update patch", coordinationv1.GroupName, "leases")}
}

// homeSystemRights are a link's, in Exclave's namespace at home.
func homeSystemRights(l *link) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		allow("create", "", "serviceaccounts/token", contract.LinkName(l.ID)),
		allow("create", "", "configmaps"),
		allow("get update patch delete", "", "configmaps", contract.LinkStatusName(l.ID)),
	}
}

// hostClusterRights are a link's, all over its host. Its relay tells it what others' pods use of each node.
func hostClusterRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{allow(read, "", "nodes")}
}

// hostNamespaceRights are a link's, in one of its mapped namespaces.
func hostNamespaceRights(o *contract.Offload) []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{
		allow(read+write, "", "configmaps pods podtemplates secrets serviceaccounts"),
		allow("get", "", "resourcequotas", contract.QuotaName),
		allow("update patch", "", "pods/ephemeralcontainers pods/resize"),
		allow("get create", "", "pods/attach pods/exec pods/portforward"),
		allow("get", "", "pods/log"),
		allow("get", "", "namespaces", o.HostNamespace),
		allow("list watch", "", "events"),
	}
	for _, kind := range o.Reflect {
		rules = append(rules, allow(read+write, groupOf(kind), kind.Resource))
	}
	return rules
}

// hostSystemRights are a link's, in Exclave's namespace in its host.
func hostSystemRights(l *link) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		allow("create", "", "serviceaccounts/token", contract.LinkName(l.ID)),
		allow(read, "", "configmaps", contract.StateName, contract.GrantsName(l.ID)),
		allow("get patch", "", "serviceaccounts", contract.TermName(l.ID)),
	}
}

// agentRights are those of the agent's own account, in Exclave's namespace. A
// reconciler keeps its credentials there too, so Secrets are granted only by name.
func agentRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		allow(read+"create", "", "configmaps"),
		allow("create", coordinationv1.GroupName, "leases"),
		allow("get update", coordinationv1.GroupName, "leases", contract.AgentName),
	}
}

// agentLinkRights are what that account gets for each link that it serves.
func agentLinkRights(l *link) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		allow(read+"update patch", "", "secrets", contract.LinkName(l.ID)),
		allow("update patch delete", "", "configmaps", contract.LinkStatusName(l.ID)),
		allow("get update", coordinationv1.GroupName, "leases", contract.LinkName(l.ID)),
	}
}

func groupOf(kind contract.ReflectedKind) string {
	return schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind).Group
}
