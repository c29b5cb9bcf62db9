package render

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// hostRelayReads lets a host's relay read what the link may not, and pass on only the link's part:
// every pod, to sum their requests, and the kubelets' metrics. Kubelets are shown the token of
// a second account, since their certificates cannot be checked.
func (r *renderer) hostRelayReads(l *link) {
	relay, metrics := systemAccount(contract.RelayName(l.ID)), contract.MetricsAccount(l.ID)
	r.grant(l.meta("", "exclave-usage-"+l.ID), relay, []rbacv1.PolicyRule{allow("list watch", "", "pods"), allow("get", "", "nodes")})
	r.add(&corev1.ServiceAccount{ObjectMeta: l.meta(contract.Namespace, metrics), AutomountServiceAccountToken: new(false)})
	r.grant(l.meta("", metrics), systemAccount(metrics), []rbacv1.PolicyRule{allow("get", "", "nodes/metrics")})
	r.grant(l.meta(contract.Namespace, metrics), relay, []rbacv1.PolicyRule{allow("create", "", "serviceaccounts/token", metrics)})
}
