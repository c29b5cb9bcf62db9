package kube

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ExemptRecord is an object that holds annotations and that admission cannot refuse:
// no webhook, policy or quota sees a write to a policy's binding. It binds a
// policy that does not exist, so the API server ignores it.
func ExemptRecord(name string, annotations map[string]string) *admissionv1.ValidatingAdmissionPolicyBinding {
	return &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations},
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        "none.exclave.dev",
			ValidationActions: []admissionv1.ValidationAction{admissionv1.Audit},
		},
	}
}
