package confine

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
)

// unservedPods keeps a pod off the nodes of a link that does not serve its namespace. The link
// cannot see such a pod, so nothing would say why it does not start, or finish its deletion.
func unservedPods(out *output.Set) {
	binding := admissionv1.ValidatingAdmissionPolicyBindingSpec{ParamRef: &admissionv1.ParamRef{
		Selector:                &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: contract.LinkLabel, Operator: metav1.LabelSelectorOpExists}}},
		ParameterNotFoundAction: new(admissionv1.AllowAction),
	}}
	// No served namespace is spared: an API server hears of a changed binding a second after a revoked right.
	binding.MatchResources = &admissionv1.MatchResources{NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{contract.Namespace}},
	}}}
	refusal := refuseUnless(linkAuthorizer("params")+".group('').resource('pods').namespace(request.namespace).check('list').allowed()",
		"no OffloadPolicy lets this namespace run on that virtual node; add one in Git, or remove the pod's nodeName and its toleration of "+contract.VirtualTaint)
	enforce(out, link.SharedMeta("", "exclave-virtual-nodes"), onlyRefusals(admissionv1.ValidatingAdmissionPolicySpec{
		// It only explains, so a fault in it must not stop the home's own pods.
		FailurePolicy:    new(admissionv1.Ignore),
		ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: "Node"},
		MatchConstraints: matching("", []string{"pods", "pods/binding", "bindings"}, admissionv1.Create),
		MatchConditions: []admissionv1.MatchCondition{{
			Name:       "on-this-node",
			Expression: "params != null && params.metadata.name == (request.kind.kind == 'Pod' ? dyn(object).spec.?nodeName.orValue('') : dyn(object).target.name)",
		}},
		Validations: []admissionv1.Validation{refusal},
	}), binding)
}

// linkAuthorizer is CEL for the authorizer of the link whose label an object carries.
func linkAuthorizer(object string) string {
	return fmt.Sprintf("authorizer.serviceAccount('%s', '%s' + %s)", contract.Namespace, contract.LinkName(""), label(object, contract.LinkLabel))
}
