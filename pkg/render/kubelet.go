package render

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// kubeletRights let a link check the callers of its kubelet port.
func (r *renderer) kubeletRights(l *link) {
	name := contract.KubeletServiceName(l.ID)
	rules := []rbacv1.PolicyRule{
		allow("create", "authentication.k8s.io", "tokenreviews"),
		allow("create", "authorization.k8s.io", "subjectaccessreviews"),
		// It holds the client CA. A Role would do, but GKE Autopilot forbids those in kube-system.
		allow("get", "", "configmaps", "extension-apiserver-authentication"),
	}
	r.grant(l.meta("", name), l.account(), rules)
}

// kubeletBesideAgent adds what the kubelet port needs where the agent runs.
func (r *renderer) kubeletBesideAgent(l *link) {
	meta := l.meta(contract.Namespace, contract.KubeletServiceName(l.ID))
	var rules []rbacv1.PolicyRule
	if c := l.Agent.Certificate; c != nil && c.SecretName != "" {
		rules = append(rules, allow("get", "", "secrets", c.SecretName))
	}
	if l.HasKubeletService() {
		// It has no selector: only the leader serves the port, and writes the EndpointSlice.
		r.add(&corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeNodePort,
			Ports: []corev1.ServicePort{{
				Name: contract.TargetKubelet, Protocol: corev1.ProtocolTCP,
				Port: contract.KubeletPort, TargetPort: intstr.FromInt32(contract.KubeletPort),
			}},
		}})
		rules = append(rules,
			allow("get", "", "services", meta.Name),
			allow("get create patch", discoveryv1.GroupName, "endpointslices", meta.Name))
	}
	r.grant(meta, systemAccount(contract.AgentName), rules)
}
