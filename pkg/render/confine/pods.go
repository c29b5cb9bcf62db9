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

// A TokenRequest names a pod without showing it, and a policy can find a pod only by being
// evaluated once for every pod in the namespace. So that a burst does not pay that for each token,
// the agent first writes many pods' UIDs to an annotation on a ServiceAccount, its voucher.
// One policy checks that write, and another denies tokens for the pods that it does not list.
const (
	ownPodsName = "exclave-link-pods"
	vouchedName = "exclave-link-tokens"
)

// vouchers adds the accounts that carry a link's lists. An account serves because an
// API server always caches those; it stops caching other kinds when a policy is made again.
func vouchers(out *output.Set, l *link.Link) {
	for i := range l.Offloads {
		if o := &l.Offloads[i]; o.APIAccess == contract.APIAccessHome {
			out.Add(&corev1.ServiceAccount{ObjectMeta: l.OffloadMeta(o, o.Namespace, contract.VoucherName(l.ID)), AutomountServiceAccountToken: new(false)})
		}
	}
}

// vouches is CEL for whether a voucher lists a UID.
func vouches(voucher, uid string) string {
	return fmt.Sprintf("%s.metadata.?annotations[?'%s'].orValue('').contains(%s)", voucher, contract.VoucherAnnotation, uid)
}

// vouchedPolicy gets the link's voucher as its parameter. The API server itself
// checks that a UID, where one is given, is the named pod's.
func vouchedPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	const uid = "dyn(object).spec.boundObjectRef.?uid.orValue('')"
	return onlyRefusals(admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: "ServiceAccount"},
		MatchConstraints: matching("", []string{"serviceaccounts/token"}, admissionv1.Create),
		MatchConditions:  []admissionv1.MatchCondition{{Name: "links-only", Expression: isLink() + " && dyn(object).spec.?boundObjectRef.?kind.orValue('') == 'Pod'"}},
		Validations: []admissionv1.Validation{refuseUnless(uid+" != '' && "+vouches("params", uid),
			"a link may ask for the tokens of only its own pods, which its voucher must list by UID")},
	})
}

func vouchedBinding(l *link.Link) admissionv1.ValidatingAdmissionPolicyBindingSpec {
	return admissionv1.ValidatingAdmissionPolicyBindingSpec{
		MatchResources: withLinkLabel(l),
		ParamRef:       &admissionv1.ParamRef{Name: contract.VoucherName(l.ID), ParameterNotFoundAction: new(admissionv1.DenyAction)},
	}
}

// paramsNode is CEL for the node of a pod that is a policy's parameter.
const paramsNode = "params.spec.?nodeName.orValue('')"

// ownPodsPolicy covers a voucher and an eviction. It gets the pod as its
// parameter, so it is evaluated once for each pod that ownPodsBinding selects.
func ownPodsPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	constraints := matching("", []string{"pods/eviction"}, admissionv1.Create)
	constraints.ResourceRules = append(constraints.ResourceRules, matching("", []string{"serviceaccounts"}, admissionv1.Update).ResourceRules...)
	return onlyRefusals(admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: "Pod"},
		MatchConstraints: constraints,
		MatchConditions: []admissionv1.MatchCondition{{
			Name: "links-only-and-these-pods",
			Expression: isLink() + " && params != null && (request.resource.resource == 'pods' ? params.metadata.name == request.name : " +
				vouches("object", "params.metadata.uid") + ")",
		}},
		Validations: []admissionv1.Validation{refuseUnless("request.resource.resource != 'pods' && "+sentToLink()+" || "+mayOnNode("vouch", paramsNode), "a link may evict, and vouch for, only its own pods")},
	})
}

// ownPodsBinding leaves out the pods that are known to be the link's.
func ownPodsBinding(l *link.Link) admissionv1.ValidatingAdmissionPolicyBindingSpec {
	return admissionv1.ValidatingAdmissionPolicyBindingSpec{MatchResources: withLinkLabel(l), ParamRef: othersThan(contract.ServedByLabel, l.ID)}
}

// withLinkLabel selects the requests that carry the link's label, which all of the link's must.
func withLinkLabel(l *link.Link) *admissionv1.MatchResources {
	return &admissionv1.MatchResources{ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{contract.LinkLabel: l.ID}}}
}
