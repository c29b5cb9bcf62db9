package confine

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
)

// These two policies hold a link's namespaces to one quota; see contract.SharesAnnotation.
const (
	withinShareName = "exclave-quota-use"
	sharesName      = "exclave-quota-shares"
)

func quotaShares(out *output.Set, hosted []*link.Link) {
	inUse := false
	for _, l := range hosted {
		divided := false
		for i := range l.Offloads {
			if o := &l.Offloads[i]; l.SharesQuota(o) {
				divided = true
				bind(out, l.OffloadMeta(o, "", "exclave-shares-"+l.ID+"."+o.HostNamespace), sharesName, admissionv1.ValidatingAdmissionPolicyBindingSpec{
					MatchResources: withLinkLabel(l),
					ParamRef:       &admissionv1.ParamRef{Namespace: o.HostNamespace, Name: contract.QuotaName, ParameterNotFoundAction: new(admissionv1.AllowAction)},
				})
			}
		}
		if !divided {
			continue
		}
		inUse = true
		quotas := withLinkLabel(l)
		quotas.ObjectSelector.MatchLabels[contract.SharedQuotaLabel] = "true"
		bind(out, l.Meta("", "exclave-quota-"+l.ID), withinShareName, admissionv1.ValidatingAdmissionPolicyBindingSpec{
			MatchResources: quotas,
			ParamRef:       &admissionv1.ParamRef{Namespace: contract.Namespace, Name: contract.TermName(l.ID), ParameterNotFoundAction: new(admissionv1.DenyAction)},
		})
	}
	if inUse {
		out.Add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: link.SharedMeta("", withinShareName), Spec: withinSharePolicy()},
			&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: link.SharedMeta("", sharesName), Spec: sharesPolicy()})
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
