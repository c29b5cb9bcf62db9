package confine

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
)

const termsName = "exclave-link-terms"

// terms has a host refuse the pods that arrive late; see contract.TermAnnotation.
// An account carries the term, for the reason that one carries a voucher.
func terms(out *output.Set, links []*link.Link) {
	hosted := link.WithHost(links, out.Cluster.Name)
	for _, l := range hosted {
		name := contract.TermName(l.ID)
		out.Add(&corev1.ServiceAccount{ObjectMeta: l.Meta(contract.Namespace, name), AutomountServiceAccountToken: new(false)})
		bind(out, l.Meta("", name), termsName, admissionv1.ValidatingAdmissionPolicyBindingSpec{
			MatchResources: labelledFor(l),
			ParamRef:       &admissionv1.ParamRef{Namespace: contract.Namespace, Name: name, ParameterNotFoundAction: new(admissionv1.DenyAction)},
		})
	}
	if len(hosted) > 0 {
		out.Add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: link.SharedMeta("", termsName), Spec: termsPolicy()})
	}
}

// termsPolicy guards against delay, not against the link, so a pod may leave out its term.
// One whose term is empty is from an agent that could not begin one.
func termsPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	term := func(object string) string {
		return fmt.Sprintf("%s.metadata.?annotations[?'%s']", object, contract.TermAnnotation)
	}
	return admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: "ServiceAccount"},
		MatchConstraints: matching("", []string{"pods"}, admissionv1.Create),
		MatchConditions:  []admissionv1.MatchCondition{{Name: "links-only", Expression: isLink() + " && params != null"}},
		Validations:      []admissionv1.Validation{refuseUnless(fmt.Sprintf("!%[1]s.hasValue() || %[1]s.value() != '' && %[1]s == %[2]s", term("object"), term("params")), contract.StaleTerm)},
	}
}
