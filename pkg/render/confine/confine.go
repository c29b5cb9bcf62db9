// Package confine renders the admission policies that keep a link to its own objects.
//
// RBAC cannot say "only its own", so admission policies do. They are the same
// whatever the links, and cost the same for one link as for a thousand: a link's
// ID comes from its user name, and its nodes from rules in its own roles, on
// resources that exist only to be asked about.
package confine

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
)

const accountPrefix = "system:serviceaccount:" + contract.Namespace + ":"

// Links adds the policies that keep this cluster's links to their own objects.
func Links(out *output.Set, links []*link.Link) {
	homeOf := link.WithHome(links, out.Cluster.Name)
	if len(homeOf) > 0 || len(link.WithHost(links, out.Cluster.Name)) > 0 {
		enforce(out, link.SharedMeta("", "exclave-links"), ownObjectsPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
	}
	if len(homeOf) > 0 {
		unservedPods(out)
		enforce(out, link.SharedMeta("", "exclave-certificates"), servingOnlyPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
		out.Add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: link.SharedMeta("", ownPodsName), Spec: ownPodsPolicy()})
		out.Add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: link.SharedMeta("", vouchedName), Spec: vouchedPolicy()})
		enforce(out, link.SharedMeta("", "exclave-link-budgets"), budgetsPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
	}
	for _, l := range homeOf {
		bind(out, l.Meta("", contract.LinkName(l.ID)), ownPodsName, ownPodsBinding(l))
		bind(out, l.Meta("", contract.VoucherName(l.ID)), vouchedName, vouchedBinding(l))
		vouchers(out, l)
		if l.Nodes.Mode == contract.NodesPerNode {
			ownPolicyLabels(out, l)
		}
		if l.Nodes.KeepNames {
			keptNames(out, l)
		}
	}
	volumeLimits(out, links)
	networkPolicyLimits(out, links)
	gatewayPods(out, links)
	fencing(out, links)
	priorityLimits(out, link.WithHost(links, out.Cluster.Name))
	relayScale(out, link.WithHost(links, out.Cluster.Name))
	quotaShares(out, link.WithHost(links, out.Cluster.Name))
}
