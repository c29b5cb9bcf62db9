package render

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// RBAC cannot say "only its own", so admission policies do. They are the same
// whatever the links, and cost the same for one link as for a thousand: a link's
// ID comes from its user name, and its nodes from rules in its own roles, on
// resources that exist only to be asked about.
const (
	servedGroup = contract.Group

	accountPrefix = "system:serviceaccount:" + contract.Namespace + ":"
)

// confinement adds the policies that keep this cluster's links to their own objects.
func (r *renderer) confinement(links []*link) {
	homeOf := r.linksFromHere(links)
	if len(homeOf) > 0 || len(r.linksToHere(links)) > 0 {
		r.enforce(sharedMeta("", "exclave-links"), ownObjectsPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
	}
	if len(homeOf) > 0 {
		r.strays()
		r.add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: sharedMeta("", ownPodsName), Spec: ownPodsPolicy()})
		r.add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: sharedMeta("", vouchedName), Spec: vouchedPolicy()})
		r.enforce(sharedMeta("", "exclave-link-budgets"), budgetsPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
	}
	for _, l := range homeOf {
		r.bind(l.meta("", contract.LinkName(l.ID)), ownPodsName, ownPodsBinding(l))
		r.bind(l.meta("", contract.VoucherName(l.ID)), vouchedName, vouchedBinding(l))
		r.vouchers(l)
		if l.Nodes.Mode == contract.NodesPerNode {
			r.ownPolicyLabels(l)
		}
		if l.Nodes.KeepNames {
			r.keptNames(l)
		}
	}
	r.terms(links)
	r.quotaShares(r.linksToHere(links))
}
