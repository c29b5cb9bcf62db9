package kubelet

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// signingTime is how long callers are kept waiting for a certificate that has just been asked for.
const signingTime = 5 * time.Second

// certificates is where one link's certificate comes from.
type certificates struct {
	link *link.Link
	// from is empty for one from the home's usual signer.
	from contract.Certificate
	// stored keeps a signed certificate for the next leader, which has the same address.
	stored bool

	secret fresh[*tls.Certificate]
	// secretValidity is that of the certificate that was last read from the Secret.
	secretValidity watched.Value[link.Validity]
	// current is nil until the port has an address.
	current watched.Value[*identity]
}

// identity is the port's certificates at one address.
type identity struct {
	request    *x509.CertificateRequest
	selfSigned *tls.Certificate
	signed     watched.Value[*tls.Certificate]
	since      time.Time
}

func newCertificates(l *link.Link, where placement) *certificates {
	c := &certificates{link: l, from: where.certificate, stored: where.viaService}
	c.secret.read = c.readSecret
	return c
}

// cover names the addresses at which the port is reached from now on.
func (c *certificates) cover(addresses []corev1.NodeAddress) error {
	request := &x509.CertificateRequest{Subject: contract.KubeletSubject(c.link.ID)}
	for _, address := range addresses {
		if ip := net.ParseIP(address.Address); ip != nil {
			request.IPAddresses = append(request.IPAddresses, ip)
		} else if !slices.Contains(request.DNSNames, address.Address) {
			request.DNSNames = append(request.DNSNames, address.Address)
		}
	}
	signed, err := selfSign(request)
	if err == nil {
		c.current.Set(&identity{request: request, selfSigned: signed, since: time.Now()})
	}
	return err
}

func selfSign(request *x509.CertificateRequest) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: request.Subject, IPAddresses: request.IPAddresses, DNSNames: request.DNSNames,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(10, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// get returns the certificate to serve. While the one that was asked for is
// missing, that is a self-signed one, which only a caller that checks will mind.
func (c *certificates) get(ctx context.Context) (*tls.Certificate, error) {
	current, _ := c.current.Get()
	if current == nil {
		return nil, errors.New("the port has no address yet")
	}
	if c.from.SecretName != "" {
		if read, err := c.secret.get(ctx); err == nil {
			return read, nil
		}
		return current.selfSigned, nil
	}
	ctx, cancel := context.WithDeadline(ctx, current.since.Add(signingTime))
	defer cancel()
	for {
		signed, changed := current.signed.Get()
		if signed != nil && time.Now().Before(signed.Leaf.NotAfter) {
			return signed, nil
		}
		if !watched.Await(ctx, changed) {
			return current.selfSigned, nil
		}
	}
}

// keep keeps the certificate current until ctx ends.
func (c *certificates) keep(ctx context.Context) error {
	defer c.report("")
	if c.from.SecretName == "" {
		return c.current.Each(ctx, c.keepSigned)
	}
	// Callers read the Secret too. This is so that status tells of a missing one before any of them fails.
	for {
		pause, problem := time.Minute, ""
		if _, err := c.secret.get(ctx); err != nil {
			pause, problem = 2*time.Second, err.Error()
		}
		if c.report(problem); !kube.Pause(ctx, pause) {
			return nil
		}
	}
}

// report puts a problem in the link's status. Unless the Peering names a certificate, the home may not check any.
func (c *certificates) report(problem string) {
	finding := link.Finding{Severity: link.Warning}
	if current, _ := c.current.Get(); c.from != (contract.Certificate{}) && !current.isSigned() {
		finding.Severity = link.Fault
	}
	if problem != "" {
		finding.Message = "kubectl logs and exec need a certificate where the home checks kubelets': " + problem
	}
	c.link.Findings.Set("certificate", finding)
}

func (i *identity) isSigned() bool {
	if i == nil {
		return false
	}
	signed, _ := i.signed.Get()
	return signed != nil && time.Now().Before(signed.Leaf.NotAfter)
}

func (c *certificates) readSecret(ctx context.Context) (*tls.Certificate, error) {
	var pair tls.Certificate
	secret, err := c.link.Local.CoreV1().Secrets(contract.Namespace).Get(ctx, c.from.SecretName, metav1.GetOptions{})
	if err == nil {
		pair, err = tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	}
	if err != nil {
		return nil, fmt.Errorf("reading tls.crt and tls.key of the Secret %s/%s: %w", contract.Namespace, c.from.SecretName, err)
	}
	c.secretValidity.Set(link.ValidityOf(pair.Leaf.NotBefore, pair.Leaf.NotAfter))
	return &pair, nil
}

// validity is zero while the port has only a self-signed certificate.
func (c *certificates) validity() link.Validity {
	if current, _ := c.current.Get(); current != nil {
		if signed, _ := current.signed.Get(); signed != nil {
			return link.ValidityOf(signed.Leaf.NotBefore, signed.Leaf.NotAfter)
		}
	}
	fromSecret, _ := c.secretValidity.Get()
	return fromSecret
}
