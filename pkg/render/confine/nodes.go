package confine

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
)

// keptNames confines a link whose nodes cannot be told by their names. Its
// parameters are the nodes that are not the link's.
func keptNames(out *output.Set, l *link.Link) {
	constraints := matching("", []string{"pods", "pods/status", "pods/binding"}, admissionv1.Create, admissionv1.Update, admissionv1.Delete)
	constraints.ResourceRules = append(constraints.ResourceRules, matching(coordinationv1.GroupName, []string{"leases"}, admissionv1.Create).ResourceRules...)
	enforce(out, l.Meta("", "exclave-nodes-"+l.ID), admissionv1.ValidatingAdmissionPolicySpec{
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
