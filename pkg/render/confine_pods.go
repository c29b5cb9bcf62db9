package render

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

const ownPodsName = "exclave-link-pods"

// ownPodsPolicy covers the requests that name a pod without showing it: for a
// token, and for an eviction. It gets the pod as its parameter, so it is
// evaluated once for each pod that ownPodsBinding selects.
func ownPodsPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	return admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: "Pod"},
		MatchConstraints: matching("", []string{"serviceaccounts/token", "pods/eviction"}, admissionv1.Create),
		MatchConditions: []admissionv1.MatchCondition{{
			Name: "links-only-and-this-pod",
			Expression: isLink() + " && params != null && params.metadata.name ==" +
				" (request.subResource == 'token' ? dyn(object).spec.?boundObjectRef.?name.orValue('') : request.name)",
		}},
		Variables:   []admissionv1.Variable{{Name: "node", Expression: "params.spec.?nodeName.orValue('')"}},
		Validations: []admissionv1.Validation{refuseUnless(mayOnNode("vouch", "variables.node"), "a link may evict, and ask for the tokens of, only its own pods")},
	}
}

// ownPodsBinding selects the requests that carry the link's label, which all of
// the link's must, so that nobody else pays for the search. It leaves out the
// pods that are known to be the link's.
func ownPodsBinding(l *link) admissionv1.ValidatingAdmissionPolicyBindingSpec {
	return admissionv1.ValidatingAdmissionPolicyBindingSpec{
		MatchResources: &admissionv1.MatchResources{
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{contract.LinkLabel: l.ID}},
		},
		ParamRef: othersThan(contract.ServedByLabel, l.ID),
	}
}

// keptNames confines a link whose nodes cannot be told by their names. Its
// parameters are the nodes that are not the link's.
func (r *renderer) keptNames(l *link) {
	constraints := matching("", []string{"pods", "pods/status", "pods/binding"}, admissionv1.Create, admissionv1.Update, admissionv1.Delete)
	constraints.ResourceRules = append(constraints.ResourceRules, matching(leaseGroup, []string{"leases"}, admissionv1.Create).ResourceRules...)
	r.enforce(l.meta("", "exclave-nodes-"+l.ID), admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: "Node"},
		MatchConstraints: constraints,
		MatchConditions: []admissionv1.MatchCondition{{
			Name:       "this-link-only",
			Expression: fmt.Sprintf("request.userInfo.username == '%s' && params != null", accountPrefix+contract.LinkName(l.ID)),
		}},
		Validations: []admissionv1.Validation{refuseUnless(
			"params.metadata.name != (request.resource.resource == 'leases' ? object.metadata.name"+
				" : oldObject == null ? dyn(object).target.name : dyn(oldObject).spec.?nodeName.orValue(''))",
			"a link may write only the pods and Leases of its own nodes")},
	}, admissionv1.ValidatingAdmissionPolicyBindingSpec{ParamRef: othersThan(contract.LinkLabel, l.ID)})
}

// othersThan takes as parameters the objects whose label is not that value.
func othersThan(key, value string) *admissionv1.ParamRef {
	return &admissionv1.ParamRef{
		Selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: key, Operator: metav1.LabelSelectorOpNotIn, Values: []string{value}},
		}},
		ParameterNotFoundAction: new(admissionv1.AllowAction),
	}
}
