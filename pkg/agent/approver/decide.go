package approver

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// allowance is all that one link's certificate may say.
type allowance struct {
	link    string
	signers []string
	ips     []net.IP
	names   []string
	// apiServers have addresses that it may not say, though the port is there.
	apiServers apiServers
}

var subjectAltName = asn1.ObjectIdentifier{2, 5, 29, 17}

// check says why a request is not one for the link's own kubelet port.
func (a allowance) check(spec certificatesv1.CertificateSigningRequestSpec) error {
	switch {
	case spec.Username != contract.LinkUser(a.link):
		return fmt.Errorf("%s made it, not the link", spec.Username)
	case !slices.Contains(a.signers, spec.SignerName):
		return fmt.Errorf("the link does not use the signer %s", spec.SignerName)
	case !slices.Equal(spec.Usages, contract.KubeletUsages()):
		return fmt.Errorf("its usages are %q", spec.Usages)
	}
	block, _ := pem.Decode(spec.Request)
	if block == nil {
		return errors.New("it holds no request")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return err
	}
	subject := contract.KubeletSubject(a.link)
	if len(request.Subject.Names) != 2 || request.Subject.CommonName != subject.CommonName || !slices.Equal(request.Subject.Organization, subject.Organization) {
		return fmt.Errorf("its subject is %q", request.Subject)
	}
	for _, extension := range request.Extensions {
		if !extension.Id.Equal(subjectAltName) {
			return fmt.Errorf("it asks for the extension %s", extension.Id)
		}
	}
	if len(request.IPAddresses) != 1 || len(request.EmailAddresses)+len(request.URIs) > 0 {
		return errors.New("it must name one IP address, and no email address or URI")
	}
	if ip := request.IPAddresses[0]; !slices.ContainsFunc(a.ips, ip.Equal) {
		return fmt.Errorf("the link's kubelet port is not at %s", ip)
	}
	for _, name := range request.DNSNames {
		if !slices.Contains(a.names, name) {
			return fmt.Errorf("the link's kubelet port is not at %q", name)
		}
	}
	for _, address := range append(request.DNSNames, request.IPAddresses[0].String()) {
		if a.apiServers.at(address) {
			return fmt.Errorf("%s is %w", address, errAPIServer)
		}
	}
	return nil
}
