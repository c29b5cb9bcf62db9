package webhook

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"
)

const (
	authorityLifetime = 365 * 24 * time.Hour
	// clockSkew is how far an API server's clock may be behind.
	clockSkew = time.Hour
	// authorityPrefix starts the Secret's keys, and is the version of their format.
	authorityPrefix = "authority-v1-"
)

// authorities are the self-signed CAs that a webhook's replicas share, oldest
// first. Each replica signs a certificate of its own with one of them.
//
// A successor is made halfway through a CA's life and first signs a quarter of
// a life later, so every home has trusted it for months by then.
type authorities []tls.Certificate

// readAuthorities skips what it cannot read, which rotate then replaces.
func readAuthorities(data map[string][]byte) authorities {
	var as authorities
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if a, err := tls.X509KeyPair(data[key], data[key]); err == nil && strings.HasPrefix(key, authorityPrefix) && a.Leaf.IsCA {
			as = append(as, a)
		}
	}
	return as
}

// data is what readAuthorities reads.
func (as authorities) data() (map[string][]byte, error) {
	data := map[string][]byte{}
	for i, a := range as {
		key, err := x509.MarshalPKCS8PrivateKey(a.PrivateKey)
		if err != nil {
			return nil, err
		}
		data[fmt.Sprint(authorityPrefix, i, ".pem")] = append(as[i:i+1].bundle(), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	}
	return data, nil
}

// rotate drops the CAs that have expired, and adds one when it is due.
func (as authorities) rotate(now time.Time) (_ authorities, changed bool, err error) {
	valid := slices.DeleteFunc(slices.Clone(as), func(a tls.Certificate) bool { return !now.Before(a.Leaf.NotAfter) })
	if len(valid) > 0 && valid[len(valid)-1].Leaf.NotAfter.Sub(now) > authorityLifetime/2 {
		return valid, len(valid) < len(as), nil
	}
	next, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: fmt.Sprint("exclave-webhook-ca@", now.Unix())},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}, nil)
	return append(valid, next), true, err
}

// bundle is what a home must trust.
func (as authorities) bundle() []byte {
	var bundle []byte
	for _, a := range as {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.Leaf.Raw})...)
	}
	return bundle
}

// serving makes a certificate for these DNS names and IP addresses.
func (as authorities) serving(names []string, now time.Time) (tls.Certificate, error) {
	signer := as[len(as)-1]
	if i := slices.IndexFunc(as, func(a tls.Certificate) bool { return a.Leaf.NotAfter.Sub(now) > authorityLifetime/4 }); i >= 0 {
		signer = as[i]
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "exclave-webhook"},
		NotBefore:   signer.Leaf.NotBefore,
		NotAfter:    signer.Leaf.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if name != "" {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return issue(template, &signer)
}

// issue makes a key and its certificate, which is self-signed when signer is nil.
func issue(template *x509.Certificate, signer *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
