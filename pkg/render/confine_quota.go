package render

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// These two policies hold a link's namespaces to one quota; see contract.SharesAnnotation.
const (
	withinShareName = "exclave-quota-use"
	sharesName      = "exclave-quota-shares"
)

// sharesQuota is true of a namespace that divides the link's quota with others. One of
// the host's own does not, as the link could then leave nothing for the host's pods in it.
func (r *renderer) sharesQuota(l *link, o *contract.Offload) bool {
	return len(l.Quota) > 0 && !r.shares(o.HostNamespace) && slices.ContainsFunc(l.Offloads, func(other contract.Offload) bool {
		return other.Namespace != o.Namespace && !r.shares(other.HostNamespace)
	})
}

func (r *renderer) quotaShares(hosted []*link) {
	inUse := false
	for _, l := range hosted {
		divided := false
		for i := range l.Offloads {
			if o := &l.Offloads[i]; r.sharesQuota(l, o) {
				divided = true
				r.bind(l.offloadMeta(o, "", "exclave-shares-"+l.ID+"."+o.HostNamespace), sharesName, admissionv1.ValidatingAdmissionPolicyBindingSpec{
					MatchResources: labelledFor(l),
					ParamRef:       &admissionv1.ParamRef{Namespace: o.HostNamespace, Name: contract.QuotaName, ParameterNotFoundAction: new(admissionv1.AllowAction)},
				})
			}
		}
		if !divided {
			continue
		}
		inUse = true
		quotas := labelledFor(l)
		quotas.ObjectSelector.MatchLabels[contract.SharedQuotaLabel] = "true"
		r.bind(l.meta("", "exclave-quota-"+l.ID), withinShareName, admissionv1.ValidatingAdmissionPolicyBindingSpec{
			MatchResources: quotas,
			ParamRef:       &admissionv1.ParamRef{Namespace: contract.Namespace, Name: contract.TermName(l.ID), ParameterNotFoundAction: new(admissionv1.DenyAction)},
		})
	}
	if inUse {
		r.add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: sharedMeta("", withinShareName), Spec: withinSharePolicy()},
			&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: sharedMeta("", sharesName), Spec: sharesPolicy()})
	}
}

func sharesOn(account string) string {
	return fmt.Sprintf("%s.metadata.?annotations[?'%s'].orValue('')", account, contract.SharesAnnotation)
}

// These are CEL for amounts of the resource in the variable "name", as quantities.

func amountOf(whole string) string {
	return fmt.Sprintf("quantity(string(%s) + (name.endsWith('.cpu') ? 'm' : ''))", whole)
}

func shareOf(quota string) string {
	entry := fmt.Sprintf("' ' + %s.metadata.namespace + ':' + name + '='", quota)
	return amountOf(fmt.Sprintf("variables.shares.contains(%[1]s) ? variables.shares.split(%[1]s, 2)[1].split(' ', 2)[0] : '0'", entry))
}

func usedOf(quota string) string {
	return fmt.Sprintf("quantity(dyn(%s).?status.?used[?name].orValue('0'))", quota)
}

// withinSharePolicy judges the write with which the API server charges a request to a
// ResourceQuota. If that is refused, so is the request, whoever made it.
func withinSharePolicy() admissionv1.ValidatingAdmissionPolicySpec {
	total := amountOf("([0] + variables.shares.split(' ').filter(share, share.contains(':' + name + '=')).map(share, int(share.split('=')[1]))).sum()")
	return admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: "ServiceAccount"},
		MatchConstraints: matching("", []string{"resourcequotas/status"}, admissionv1.Update),
		MatchConditions:  []admissionv1.MatchCondition{{Name: "charges-only", Expression: "request.userInfo.username == 'system:apiserver'"}},
		Variables:        []admissionv1.Variable{{Name: "shares", Expression: sharesOn("params")}},
		Validations: []admissionv1.Validation{refuseUnless(fmt.Sprintf(
			"variables.shares.matches('^( [^ :=]+:[^ :=]+=[0-9]+)*$') && dyn(object).spec.hard.all(name, !%[1]s.isGreaterThan(%[2]s)"+
				" || !%[1]s.isGreaterThan(%[3]s) && !%[4]s.isGreaterThan(quantity(dyn(object).spec.hard[name])))",
			usedOf("object"), usedOf("oldObject"), shareOf("object"), total), contract.OverShare)},
	}
}

// sharesPolicy gets one namespace's ResourceQuota as its parameter.
func sharesPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	return admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: "ResourceQuota"},
		MatchConstraints: matching("", []string{"serviceaccounts"}, admissionv1.Update),
		MatchConditions: []admissionv1.MatchCondition{{
			Name:       "links-changing-shares",
			Expression: fmt.Sprintf("%s && request.namespace == '%s' && params != null && %s != %s", isLink(), contract.Namespace, sharesOn("object"), sharesOn("oldObject")),
		}},
		Variables: []admissionv1.Variable{{Name: "shares", Expression: sharesOn("object")}},
		Validations: []admissionv1.Validation{refuseUnless(
			fmt.Sprintf("dyn(params).spec.hard.all(name, !%s.isGreaterThan(%s))", usedOf("params"), shareOf("params")),
			"a namespace's share of the quota must cover what it uses")},
	}
}
