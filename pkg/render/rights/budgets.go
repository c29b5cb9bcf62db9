package rights

import (
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// homeBudgetRights let a link read a namespace's disruption budgets, and reserve evictions in them.
func homeBudgetRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rbac.Allow("list watch", policyv1.GroupName, "poddisruptionbudgets"),
		rbac.Allow("update patch "+rbac.Amend, policyv1.GroupName, "poddisruptionbudgets/status"),
	}
}

func hostBudgetRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{rbac.Allow("list watch create update delete", policyv1.GroupName, "poddisruptionbudgets")}
}
