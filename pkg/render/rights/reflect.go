package rights

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/builtin"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// reflectedAtHome lets a link read a reflected kind, and write its status. Git does not say
// whether a custom kind has a status subresource. Kubernetes' own do, if they have a status.
func reflectedAtHome(kind contract.ReflectedKind) []rbacv1.PolicyRule {
	verbs := rbac.Read
	if _, own := builtin.Resources()[groupOf(kind)]; !own {
		verbs += "patch " + rbac.Report
	}
	return []rbacv1.PolicyRule{
		rbac.Allow(verbs, groupOf(kind), kind.Resource),
		rbac.Allow("update patch "+rbac.Amend, groupOf(kind), kind.Resource+"/status"),
	}
}
