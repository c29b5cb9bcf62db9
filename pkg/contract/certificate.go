package contract

import (
	"crypto/x509/pkix"

	certificatesv1 "k8s.io/api/certificates/v1"
)

const (
	// ApproverName names the Deployment and account that approve kubelet ports' certificates at home.
	ApproverName = "exclave-approver"
	// KubeletCertificateKey holds a KubeletCertificate as JSON, in the home's ConfigMap that KubeletServiceName names.
	KubeletCertificateKey = "certificate.json"
	// KubeletCertificateVersion is the version of KubeletCertificate that this release writes and reads.
	KubeletCertificateVersion = 1
	// KubeletKeyPairKey, in a link's Secret, keeps the certificate of a port whose address no failover changes.
	KubeletKeyPairKey = "kubelet"
	// NotApprovedAnnotation, on a CertificateSigningRequest, says why it was left pending and what to do.
	NotApprovedAnnotation = KeyPrefix + "not-approved"
	// EKSSigner stands in for kubernetes.io/kubelet-serving, which on EKS signs only for EC2 instances.
	EKSSigner = "beta.eks.amazonaws.com/app-serving"
)

// KubeletCertificate says what may be approved for a link's kubelet port. Either Account or Address is set.
type KubeletCertificate struct {
	Version int      `json:"version"`
	Signers []string `json:"signers"`
	// Account is that of the pods in Namespace at whose addresses the port is found.
	Account string `json:"account,omitempty"`
	// Address is the port's IP address or name, outside the home.
	Address string `json:"address,omitempty"`
}

// KubeletSigners lists the signers that a link may ask. It has none when its certificate is in a Secret.
func KubeletSigners(c *Certificate) []string {
	switch {
	case c == nil:
		return []string{certificatesv1.KubeletServingSignerName, EKSSigner}
	case c.SignerName != "":
		return []string{c.SignerName}
	}
	return nil
}

// KubeletSubject has the form that kubernetes.io/kubelet-serving insists on. It names no node that exists.
func KubeletSubject(linkID string) pkix.Name {
	return pkix.Name{CommonName: "system:node:" + LinkName(linkID), Organization: []string{"system:nodes"}}
}

// KubeletUsages are those of a kubelet port's certificate.
func KubeletUsages() []certificatesv1.KeyUsage {
	return []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth}
}

// LinkUser is a link's account as an API server names it.
func LinkUser(id string) string { return "system:serviceaccount:" + Namespace + ":" + LinkName(id) }
