package render

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// networkPolicies adds the rights with which a home's NetworkPolicies follow its pods, and the
// limits on them. It adds no policy: one that allowed anything would open what somebody else's refuses.
func (r *renderer) networkPolicies(links []*link) {
	for _, l := range links {
		if r.is(l.Home.Name) || r.is(l.Host.Name) {
			// An egress rule that allows the home's API server must allow the one that the pod gets.
			r.grant(l.meta("", "exclave-api-endpoints-"+l.ID), l.account(), []rbacv1.PolicyRule{allow(read, discoveryv1.GroupName, "endpointslices", "kubernetes")})
		}
	}
	homeOf := r.linksFromHere(links)
	for _, l := range homeOf {
		r.guard(l)
		for i := range l.Offloads {
			o := &l.Offloads[i]
			r.grant(l.offloadMeta(o, "", "exclave-namespace-"+l.ID+"."+o.Namespace), l.account(), []rbacv1.PolicyRule{allow(read, "", "namespaces", o.Namespace)})
		}
	}
	if slices.ContainsFunc(homeOf, func(l *link) bool { return l.Network == contract.Tunnel && l.Home.RunsPods }) {
		r.enforce(sharedMeta("", "exclave-tunnel-policies"), openingsPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
	}
	if len(r.linksToHere(links)) > 0 {
		r.enforce(sharedMeta("", "exclave-link-policies"), hostsPoliciesPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{ParamRef: &admissionv1.ParamRef{
			Selector:                &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: contract.LinkLabel, Operator: metav1.LabelSelectorOpDoesNotExist}}},
			ParameterNotFoundAction: new(admissionv1.AllowAction),
		}})
	}
}

// guard adds the rights of what judges a link's calls at home. They are those of a pod that stays there, and never the link's.
func (r *renderer) guard(l *link) {
	account := contract.AgentName
	switch {
	case l.HasHomeRelay():
		account = contract.RelayName(l.ID)
		r.grant(l.meta(contract.Namespace, "exclave-"+account), systemAccount(account), []rbacv1.PolicyRule{allow("list watch", "", "configmaps")})
	case !r.is(l.Agent.Cluster):
		return
	}
	r.grant(l.meta("", "exclave-guard-"+l.ID), systemAccount(account), []rbacv1.PolicyRule{
		allow("list watch", "", "namespaces pods"), allow("get", "", "nodes"), allow("list watch", networkingv1.GroupName, "networkpolicies"),
	})
	if name := contract.TunnelName(l.ID); l.Network == contract.Tunnel {
		r.grant(l.meta("", name), systemAccount(account), []rbacv1.PolicyRule{
			allow("get create update delete", networkingv1.GroupName, "networkpolicies"), allow("get", rbacv1.GroupName, "clusterroles", name),
		})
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

// routedCIDRs returns the pod ranges of a home's Routed hosts, for a link whose tunnel can lead to their pods.
func routedCIDRs(f *fleet.Fleet, l *fleet.Link) []string {
	routed := func(peering string) bool { return contract.Network(f.Peering(peering).Network) == contract.Routed }
	if routed(l.Peering) || !slices.ContainsFunc(f.Peerings, func(p fleet.Peering) bool { return p.Home == l.Home && routed(p.Name) }) {
		return nil
	}
	var ranges []string
	for _, other := range linksFrom(f, l.Home) {
		if routed(other.Peering) {
			ranges = append(ranges, f.Cluster(other.Host).PodCIDRs...)
		}
	}
	return ranges
}
