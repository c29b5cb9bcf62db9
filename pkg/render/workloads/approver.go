package workloads

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// kubeletCertificate lets a link ask for its kubelet port's certificate, and says what may be approved.
// The link itself may approve none: it could then get one for any name.
func kubeletCertificate(out *output.Set, l *link.Link) {
	port := contract.KubeletCertificate{Version: contract.KubeletCertificateVersion, Signers: contract.KubeletSigners(l.Agent.Certificate)}
	if len(port.Signers) == 0 {
		return
	}
	out.Grant(l.Meta("", "exclave-certificate-"+l.ID), l.Account(), []rbacv1.PolicyRule{rbac.Allow("get create", certificatesv1.GroupName, "certificatesigningrequests")})
	switch {
	case l.Agent.RunIn == contract.RunInExternal:
		return // Only its user knows its address, and it approves as that user.
	case l.HasKubeletService():
		port.Address = l.Agent.Address
	case l.HasKubeletRelay():
		port.Account = contract.RelayName(l.ID)
	default:
		port.Account = contract.AgentName
	}
	out.Add(&corev1.ConfigMap{
		ObjectMeta: l.Meta(contract.Namespace, contract.KubeletServiceName(l.ID)),
		Data:       map[string]string{contract.KubeletCertificateKey: contract.ConfigText(&port)},
	})
}

// approver adds the pods that approve those certificates. A port's address changes with its pod, when
// no reconciler need be running. They are apart from the agent so that no account can both ask and approve.
func approver(out *output.Set, links []*link.Link) {
	var signers []string
	var replicas int32
	for _, l := range link.WithHome(links, out.Cluster.Name) {
		if asked := contract.KubeletSigners(l.Agent.Certificate); len(asked) > 0 && l.Home.RunsPods && l.Agent.RunIn != contract.RunInExternal {
			signers, replicas = append(signers, asked...), max(replicas, min(l.Agent.Replicas, 2))
		}
	}
	if replicas == 0 {
		return
	}
	slices.Sort(signers)
	meta, account := link.SharedMeta(contract.Namespace, contract.ApproverName), rbac.SystemAccount(contract.ApproverName)
	out.Add(&corev1.ServiceAccount{ObjectMeta: meta})
	out.Grant(meta, account, []rbacv1.PolicyRule{rbac.Allow("get", "", "configmaps"), rbac.Allow("list", "", "pods")})
	out.Grant(link.SharedMeta("", contract.ApproverName), account, []rbacv1.PolicyRule{
		rbac.Allow("list watch", certificatesv1.GroupName, "certificatesigningrequests"),
		rbac.Allow("update", certificatesv1.GroupName, "certificatesigningrequests/approval"),
		rbac.Allow("approve", certificatesv1.GroupName, "signers", slices.Compact(signers)...),
	})
	out.Add(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas,
		Selector: PodsOf(contract.ApproverName),
		Template: podTemplate(out, contract.ApproverName, corev1.Container{Name: "approver", Args: []string{"approver"}, Resources: requests("5m", "32Mi")}),
	}})
}
