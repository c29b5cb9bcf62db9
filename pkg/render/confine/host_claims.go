package confine

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

const hostClaimsName = "exclave-host-claims"

// listsHostClaim is CEL for whether an authorizer's link has a name in hostClaims for a namespace.
func listsHostClaim(authorizer, namespace, name string) string {
	return fmt.Sprintf("%s.group('%s').resource('hostclaims').namespace(%s).name(%s).check('serve').allowed()", authorizer, rbac.ServedGroup, namespace, name)
}

// hostClaims keeps the pods of a host's links from the claims that those did not make, and that no policy lists.
func hostClaims(out *output.Set, hosted []*link.Link) {
	constraints := matching("", []string{"pods"}, admissionv1.Create)
	out.Add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: link.SharedMeta("", hostClaimsName), Spec: admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: "PersistentVolumeClaim"},
		MatchConstraints: constraints,
		MatchConditions: []admissionv1.MatchCondition{{
			Name: "links-pods-that-mount-this-claim",
			Expression: isLink() + " && params != null" +
				" && object.spec.?volumes.orValue([]).exists(v, v.?persistentVolumeClaim.?claimName.orValue('') == params.metadata.name)",
		}},
		Validations: []admissionv1.Validation{refuseUnless(listsHostClaim("authorizer", "request.namespace", "params.metadata.name"),
			"a link's pod may mount a claim of the host's only if its OffloadPolicy lists it in hostClaims")},
	}})
	for _, l := range hosted {
		bind(out, l.Meta("", "exclave-claims-"+l.ID), hostClaimsName,
			admissionv1.ValidatingAdmissionPolicyBindingSpec{MatchResources: withLinkLabel(l), ParamRef: othersThan(contract.LinkLabel, l.ID)})
	}
}
