package confine

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
)

// servingOnlyPolicy keeps a link from asking for an identity at home, which a careless approver of the user's might grant.
func servingOnlyPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	return admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: matching(certificatesv1.GroupName, []string{"certificatesigningrequests"}, admissionv1.Create),
		MatchConditions:  []admissionv1.MatchCondition{{Name: "links-only", Expression: isLink()}},
		Validations: []admissionv1.Validation{refuseUnless(
			"'server auth' in object.spec.usages && object.spec.usages.all(usage, usage in ['digital signature', 'key encipherment', 'server auth'])",
			"a link may ask only for a serving certificate")},
	}
}
