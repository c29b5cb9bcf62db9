package confine

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
)

const fencingName = "exclave-link-terms"

// fencing has a host refuse the pods that a former leader sent; see contract.TermAnnotation.
// A ServiceAccount holds the current fencing token, because API servers always cache those.
func fencing(out *output.Set, links []*link.Link) {
	hosted := link.WithHost(links, out.Cluster.Name)
	for _, l := range hosted {
		name := contract.TermName(l.ID)
		out.Add(&corev1.ServiceAccount{ObjectMeta: l.Meta(contract.Namespace, name), AutomountServiceAccountToken: new(false)})
		bind(out, l.Meta("", name), fencingName, admissionv1.ValidatingAdmissionPolicyBindingSpec{
			MatchResources: withLinkLabel(l),
			ParamRef:       &admissionv1.ParamRef{Namespace: contract.Namespace, Name: name, ParameterNotFoundAction: new(admissionv1.DenyAction)},
		})
	}
	if len(hosted) > 0 {
		out.Add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: link.SharedMeta("", fencingName), Spec: fencingPolicy()})
	}
}

// fencingPolicy guards against delay, not against the link, so a pod may leave out its token.
// One whose token is empty is from an agent that could not get one.
func fencingPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	token := func(object string) string {
		return fmt.Sprintf("%s.metadata.?annotations[?'%s']", object, contract.TermAnnotation)
	}
	return onlyRefusals(admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: "ServiceAccount"},
		MatchConstraints: matching("", []string{"pods"}, admissionv1.Create),
		MatchConditions:  []admissionv1.MatchCondition{{Name: "links-only", Expression: isLink() + " && params != null"}},
		Validations:      []admissionv1.Validation{refuseUnless(fmt.Sprintf("!%[1]s.hasValue() || %[1]s.value() != '' && %[1]s == %[2]s", token("object"), token("params")), contract.StaleTerm)},
	})
}
