package confine

import (
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// budgetsPolicy keeps a link from making a home's budget allow more.
func budgetsPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	same := []string{unchanged("labels", "annotations", "finalizers", "ownerReferences")}
	for _, field := range []string{"observedGeneration", "currentHealthy", "desiredHealthy", "expectedPods"} {
		same = append(same, "object.status.?"+field+" == oldObject.status.?"+field)
	}
	return admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: matching(policyv1.GroupName, []string{"poddisruptionbudgets/status"}, admissionv1.Update),
		MatchConditions:  []admissionv1.MatchCondition{{Name: "links-only", Expression: isLink()}},
		Validations: []admissionv1.Validation{refuseUnless("object.status.disruptionsAllowed <= oldObject.status.disruptionsAllowed && "+strings.Join(same, " && "),
			"a link may only reserve evictions in a budget")},
	}
}
