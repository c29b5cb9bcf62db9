package render

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// servedNodes names a link's host and nodes. "serve" lets it write their pods,
// and "vouch" lets it ask for those pods' tokens.
func servedNodes(l *link) []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{allow("serve", servedGroup, "hosts", l.Host.Name)}
	if l.Network == contract.Routed {
		rules = append(rules, allow("address", servedGroup, "pods"))
	}
	var names []string
	switch {
	case l.Nodes.Mode == contract.NodesAggregate:
		names = []string{contract.AggregateNodeName(l.Host.Name)}
	case l.Nodes.Mode == contract.NodesPool:
		for _, pool := range l.Nodes.Pools {
			names = append(names, contract.PoolNodeName(l.Host.Name, pool.Name))
		}
	case !l.Nodes.KeepNames:
		names = []string{"*." + l.Host.Name}
	case !l.alone:
		// Any name may be one of its nodes. See keptNames.
		return append(rules, allow("serve", servedGroup, "nodes"))
	}
	return append(rules, allow("serve vouch", servedGroup, "nodes", names...))
}

// servedUnbound lets a link that does the scheduling take up a namespace's unbound pods.
func servedUnbound(l *link) []rbacv1.PolicyRule {
	if l.Scheduling != contract.SchedulingHost {
		return nil
	}
	return []rbacv1.PolicyRule{allow("serve vouch", servedGroup, "unscheduled")}
}

// keptNames confines a link whose nodes cannot be told by their names. Its
// parameters are the nodes that are not the link's.
func (r *renderer) keptNames(l *link) {
	constraints := matching("", []string{"pods", "pods/status", "pods/binding"}, admissionv1.Create, admissionv1.Update, admissionv1.Delete)
	constraints.ResourceRules = append(constraints.ResourceRules, matching(coordinationv1.GroupName, []string{"leases"}, admissionv1.Create).ResourceRules...)
	r.enforce(l.meta("", "exclave-nodes-"+l.ID), admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: "Node"},
		MatchConstraints: constraints,
		MatchConditions: []admissionv1.MatchCondition{{
			Name:       "this-link-only",
			Expression: isAccount(contract.LinkName(l.ID)) + " && params != null",
		}},
		Validations: []admissionv1.Validation{refuseUnless(
			"params.metadata.name != (request.resource.resource == 'leases' ? object.metadata.name"+
				" : oldObject == null ? dyn(object).target.name : dyn(oldObject).spec.?nodeName.orValue(''))",
			"a link may write only the pods and Leases of its own nodes")},
	}, admissionv1.ValidatingAdmissionPolicyBindingSpec{ParamRef: othersThan(contract.LinkLabel, l.ID)})
}
