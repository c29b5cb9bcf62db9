package confine

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
)

// networkPolicyLimits limits the NetworkPolicies that links, relays and agents write.
func networkPolicyLimits(out *output.Set, links []*link.Link) {
	if slices.ContainsFunc(link.WithHome(links, out.Cluster.Name), func(l *link.Link) bool { return l.Network == contract.Tunnel && l.Home.RunsPods }) {
		enforce(out, link.SharedMeta("", "exclave-tunnel-policies"), openingsPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
	}
	if len(link.WithHost(links, out.Cluster.Name)) > 0 {
		enforce(out, link.SharedMeta("", "exclave-link-policies"), hostsPoliciesPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{ParamRef: &admissionv1.ParamRef{
			Selector:                &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: contract.LinkLabel, Operator: metav1.LabelSelectorOpDoesNotExist}}},
			ParameterNotFoundAction: new(admissionv1.AllowAction),
		}})
	}
}

// openingsPolicy keeps a guard to its own NetworkPolicies, which allow nothing but Exclave's pods.
func openingsPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	own := func(object string) string {
		return fmt.Sprintf("(%s == null || %s != '')", object, label(object, contract.TunnelLabel))
	}
	onlyExclave := func(rules, peers string) string {
		return fmt.Sprintf("object.spec.?%[1]s.orValue([]).all(r, has(r.%[2]s) && size(r.%[2]s) > 0"+
			" && r.%[2]s.all(p, p.?namespaceSelector.?matchLabels[?'kubernetes.io/metadata.name'].orValue('') == '%[3]s'))", rules, peers, contract.Namespace)
	}
	return admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: matching(networkingv1.GroupName, []string{"networkpolicies"}, admissionv1.Create, admissionv1.Update, admissionv1.Delete),
		MatchConditions: []admissionv1.MatchCondition{{
			Name:       "guards-only",
			Expression: fmt.Sprintf("%s || request.userInfo.username.startsWith('%s')", isAccount(contract.AgentName), accountPrefix+contract.RelayName("")),
		}},
		Validations: []admissionv1.Validation{
			refuseUnless(own("object")+" && "+own("oldObject"), "a relay or an agent may write only NetworkPolicies with the label "+contract.TunnelLabel),
			refuseUnless("object == null || "+onlyExclave("ingress", "from")+" && "+onlyExclave("egress", "to"),
				"a tunnel's NetworkPolicy may allow only pods in "+contract.Namespace),
		},
	}
}

// hostsPoliciesPolicy gets each of the host's own NetworkPolicies in the namespace as its parameter.
func hostsPoliciesPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	adds := func(direction, rules string) string {
		return fmt.Sprintf("'%s' in params.spec.?policyTypes.orValue([]) && size(object.spec.?%s.orValue([])) > 0", direction, rules)
	}
	return admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "NetworkPolicy"},
		MatchConstraints: matching(networkingv1.GroupName, []string{"networkpolicies"}, admissionv1.Create, admissionv1.Update),
		MatchConditions: []admissionv1.MatchCondition{{
			Name: "links-only-and-whole-namespaces",
			Expression: isLink() + " && params != null && size(params.spec.?podSelector.?matchLabels.orValue({})) == 0" +
				" && size(params.spec.?podSelector.?matchExpressions.orValue([])) == 0",
		}},
		Validations: []admissionv1.Validation{refuseUnless(fmt.Sprintf("!(%s || %s)", adds("Ingress", "ingress"), adds("Egress", "egress")),
			"a link's NetworkPolicy may allow nothing where one of the host's governs the whole namespace")},
	}
}
