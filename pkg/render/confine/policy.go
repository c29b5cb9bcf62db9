package confine

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/render/output"
)

// enforce adds a policy and its one binding.
func enforce(out *output.Set, meta metav1.ObjectMeta, policy admissionv1.ValidatingAdmissionPolicySpec, binding admissionv1.ValidatingAdmissionPolicyBindingSpec) {
	out.Add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: policy})
	bind(out, meta, meta.Name, binding)
}

func bind(out *output.Set, meta metav1.ObjectMeta, policy string, binding admissionv1.ValidatingAdmissionPolicyBindingSpec) {
	binding.PolicyName, binding.ValidationActions = policy, []admissionv1.ValidationAction{admissionv1.Deny}
	out.Add(&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: binding})
}

// matching selects operations on resources, in any version.
func matching(group string, resources []string, operations ...admissionv1.OperationType) *admissionv1.MatchResources {
	return &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
		RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: operations,
			Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources},
		},
	}}}
}

// refuseUnless refuses a request as RBAC would, with 403.
func refuseUnless(expression, message string) admissionv1.Validation {
	return admissionv1.Validation{Expression: expression, Message: message, Reason: new(metav1.StatusReasonForbidden)}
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
