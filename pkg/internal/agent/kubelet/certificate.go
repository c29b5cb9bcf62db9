package kubelet

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/certificate"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// certificates is where the port's certificate comes from.
type certificates struct {
	// from is empty for a self-signed one.
	from contract.Certificate
	// home signs, and local, the cluster that holds the link's config, has the Secret.
	home, local kubernetes.Interface
	// name stands for the link's nodes in the certificate's subject.
	name string
	log  *slog.Logger

	// request is nil until the port has an address.
	request    atomic.Pointer[x509.CertificateRequest]
	selfSigned atomic.Pointer[tls.Certificate]
}

// cover names the addresses at which the port is reached from now on.
func (c *certificates) cover(addresses []corev1.NodeAddress) error {
	// This is the subject that the signer kubernetes.io/kubelet-serving insists on.
	request := &x509.CertificateRequest{Subject: pkix.Name{CommonName: "system:node:" + c.name, Organization: []string{"system:nodes"}}}
	for _, address := range addresses {
		if ip := net.ParseIP(address.Address); ip != nil {
			request.IPAddresses = append(request.IPAddresses, ip)
		} else if !slices.Contains(request.DNSNames, address.Address) {
			request.DNSNames = append(request.DNSNames, address.Address)
		}
	}
	signed, err := selfSign(request)
	if err != nil {
		return err
	}
	c.selfSigned.Store(signed)
	c.request.Store(request)
	return nil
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

// start returns a tls.Config's GetCertificate, and keeps the certificate current
// until ctx ends. While the one that was asked for is missing, the port has a
// self-signed one, which only a caller that checks will mind.
func (c *certificates) start(ctx context.Context) (func(*tls.ClientHelloInfo) (*tls.Certificate, error), error) {
	current := func() *tls.Certificate { return nil }
	switch {
	case c.from.SecretName != "":
		secret := &fresh[*tls.Certificate]{read: c.readSecret}
		current = func() *tls.Certificate {
			read, _ := secret.get(ctx)
			return read
		}
	case c.from.SignerName != "":
		ctx := logr.NewContextWithSlogLogger(ctx, c.log)
		manager, err := certificate.NewManager(&certificate.Config{
			ClientsetFn:      func(*tls.Certificate) (kubernetes.Interface, error) { return c.home, nil },
			GetTemplate:      c.request.Load,
			SignerName:       c.from.SignerName,
			GetUsages:        certificate.DefaultKubeletServingGetUsages,
			CertificateStore: unstored{},
			Ctx:              &ctx,
		})
		if err != nil {
			return nil, err
		}
		manager.Start()
		c.log.Info("the kubelet port is self-signed until its CertificateSigningRequest is approved at home", "signer", c.from.SignerName)
		current = manager.Current
	}
	return func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if wanted := current(); wanted != nil {
			return wanted, nil
		}
		return c.selfSigned.Load(), nil
	}, nil
}

func (c *certificates) readSecret(ctx context.Context) (*tls.Certificate, error) {
	var pair tls.Certificate
	secret, err := c.local.CoreV1().Secrets(contract.Namespace).Get(ctx, c.from.SecretName, metav1.GetOptions{})
	if err == nil {
		pair, err = tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	}
	if err != nil {
		c.log.Warn("the kubelet port is self-signed until its Secret holds tls.crt and tls.key",
			"secret", contract.Namespace+"/"+c.from.SecretName, "error", err)
		return nil, fmt.Errorf("reading the kubelet port's certificate: %w", err)
	}
	return &pair, nil
}

// unstored keeps the key in the manager's memory alone. A new leader has a new
// address, so it could not use an old certificate.
type unstored struct{}

func (unstored) Current() (*tls.Certificate, error) {
	none := certificate.NoCertKeyError("no certificate yet")
	return nil, &none
}

func (unstored) Update(cert, key []byte) (*tls.Certificate, error) {
	pair, err := tls.X509KeyPair(cert, key)
	return &pair, err
}
