package workloads

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// kubeletRights let a link check the callers of its kubelet port.
func kubeletRights(out *output.Set, l *link.Link) {
	name := contract.KubeletServiceName(l.ID)
	rules := []rbacv1.PolicyRule{
		rbac.Allow("create", "authentication.k8s.io", "tokenreviews"),
		rbac.Allow("create", "authorization.k8s.io", "subjectaccessreviews"),
		// It holds the client CA. A Role would do, but GKE Autopilot forbids those in kube-system.
		rbac.Allow("get", "", "configmaps", "extension-apiserver-authentication"),
	}
	out.Grant(l.Meta("", name), l.Account(), rules)
}

// kubeletBesideAgent adds what the kubelet port needs where the agent runs.
func kubeletBesideAgent(out *output.Set, l *link.Link) {
	meta := l.Meta(contract.Namespace, contract.KubeletServiceName(l.ID))
	var rules []rbacv1.PolicyRule
	if c := l.Agent.Certificate; c != nil && c.SecretName != "" {
		rules = append(rules, rbac.Allow("get", "", "secrets", c.SecretName))
	}
	if l.HasKubeletService() {
		// It has no selector: only the leader serves the port, and writes the EndpointSlice.
		out.Add(&corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeNodePort,
			Ports: []corev1.ServicePort{{
				Name: contract.TargetKubelet, Protocol: corev1.ProtocolTCP,
				Port: contract.KubeletPort, TargetPort: intstr.FromInt32(contract.KubeletPort),
			}},
		}})
		rules = append(rules,
			rbac.Allow("get", "", "services", meta.Name),
			rbac.Allow("get create patch", discoveryv1.GroupName, "endpointslices", meta.Name))
	}
	out.Grant(meta, rbac.SystemAccount(contract.AgentName), rules)
}
