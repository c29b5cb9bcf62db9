package rights

import (
	batchv1 "k8s.io/api/batch/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// homePlacingRights are a link's, in a home namespace whose pods it may have to place. They do not depend on
// whether admission hands any to the placer now, since one that it handed over earlier may still be waiting.
func homePlacingRights(l *link.Link, o *contract.Offload) []rbacv1.PolicyRule {
	if l.Scheduling == contract.SchedulingHost {
		return nil
	}
	var policies []string
	grouped := len(o.Reflect) > 0
	for _, carried := range o.Carried() {
		policies, grouped = append(policies, contract.PolicyValue(carried.Policy)), grouped || len(carried.KeepTogether) > 0
	}
	rules := []rbacv1.PolicyRule{rbac.Allow("patch", "", "pods"), rbac.Allow("place", rbac.ServedGroup, "policies", policies...)}
	if grouped {
		rules = append(rules, rbac.Allow("get", batchv1.GroupName, "jobs"),
			rbac.Allow("get", contract.VolcanoGroup, "podgroups"), rbac.Allow("get", contract.CoschedulingGroup, "podgroups"))
	}
	return rules
}
