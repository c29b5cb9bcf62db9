package confine

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
)

// relayScale keeps a link that scales its own relay from filling its host with pods that no quota counts.
func relayScale(out *output.Set, hosted []*link.Link) {
	for _, l := range hosted {
		if l.IsElastic() {
			enforce(out, l.Meta("", "exclave-scale-"+l.ID), admissionv1.ValidatingAdmissionPolicySpec{
				MatchConstraints: matching(appsv1.GroupName, []string{"statefulsets/scale"}, admissionv1.Update),
				MatchConditions:  []admissionv1.MatchCondition{{Name: "this-link-only", Expression: isAccount(contract.LinkName(l.ID))}},
				Validations: []admissionv1.Validation{refuseUnless(fmt.Sprintf("dyn(object).?spec.?replicas.orValue(0) <= %d", l.Agent.Replicas),
					"a link may scale its relay only up to agent.replicas")},
			}, admissionv1.ValidatingAdmissionPolicyBindingSpec{})
		}
	}
}
