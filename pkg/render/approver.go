package render

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// kubeletCertificate lets a link ask for its kubelet port's certificate, and says what may be approved.
// The link itself may approve none: it could then get one for any name.
func (r *renderer) kubeletCertificate(l *link) {
	port := contract.KubeletCertificate{Version: contract.KubeletCertificateVersion, Signers: contract.KubeletSigners(l.Agent.Certificate)}
	if len(port.Signers) == 0 {
		return
	}
	r.grant(l.meta("", "exclave-certificate-"+l.ID), l.account(), []rbacv1.PolicyRule{allow("get create", certificatesv1.GroupName, "certificatesigningrequests")})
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
	r.add(&corev1.ConfigMap{
		ObjectMeta: l.meta(contract.Namespace, contract.KubeletServiceName(l.ID)),
		Data:       map[string]string{contract.KubeletCertificateKey: contract.ConfigText(&port)},
	})
}

// approver adds the pods that approve those certificates. A port's address changes with its pod, when
// no reconciler need be running. They are apart from the agent so that no account can both ask and approve.
func (r *renderer) approver(links []*link) {
	if len(r.linksFromHere(links)) > 0 {
		r.enforce(sharedMeta("", "exclave-certificates"), servingOnlyPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
	}
	var signers []string
	var replicas int32
	for _, l := range r.linksFromHere(links) {
		if asked := contract.KubeletSigners(l.Agent.Certificate); len(asked) > 0 && l.Home.RunsPods && l.Agent.RunIn != contract.RunInExternal {
			signers, replicas = append(signers, asked...), max(replicas, min(l.Agent.Replicas, 2))
		}
	}
	if replicas == 0 {
		return
	}
	slices.Sort(signers)
	meta, account := sharedMeta(contract.Namespace, contract.ApproverName), systemAccount(contract.ApproverName)
	r.add(&corev1.ServiceAccount{ObjectMeta: meta})
	r.grant(meta, account, []rbacv1.PolicyRule{allow("get", "", "configmaps"), allow("list", "", "pods")})
	r.grant(sharedMeta("", contract.ApproverName), account, []rbacv1.PolicyRule{
		allow("list watch", certificatesv1.GroupName, "certificatesigningrequests"),
		allow("update", certificatesv1.GroupName, "certificatesigningrequests/approval"),
		allow("approve", certificatesv1.GroupName, "signers", slices.Compact(signers)...),
	})
	r.add(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas,
		Selector: podsOf(contract.ApproverName),
		Template: r.podTemplate(contract.ApproverName, corev1.Container{Name: "approver", Args: []string{"approver"}, Resources: requests("5m", "32Mi")}),
	}})
}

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
