package approver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/must"
)

func TestOnlyALinksOwnPortIsApproved(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must.Succeed(t, err)
	pods := must.Parse[[]corev1.Pod](t, `[
  {status: {phase: Running, podIPs: [{ip: 10.0.0.1}]}},
  {status: {phase: Failed, podIPs: [{ip: 10.0.0.2}]}},
  {spec: {hostNetwork: true}, status: {phase: Running, podIPs: [{ip: 10.0.0.3}]}}]`)
	allowed := allowance{link: "a-to-b", signers: contract.KubeletSigners(nil), ips: addressesOf(*pods), names: []string{"b.example"}}

	type spec = certificatesv1.CertificateSigningRequestSpec
	type request = x509.CertificateRequest
	at := func(ips ...string) func(*spec, *request) {
		return func(_ *spec, r *request) {
			r.IPAddresses = nil
			for _, ip := range ips {
				r.IPAddresses = append(r.IPAddresses, net.ParseIP(ip))
			}
		}
	}
	for name, c := range map[string]struct {
		change   func(*spec, *request)
		approved bool
	}{
		"its pod":                  {at("10.0.0.1"), true},
		"its declared name":        {func(_ *spec, r *request) { r.DNSNames = []string{"b.example"} }, true},
		"EKS's signer":             {func(s *spec, _ *request) { s.SignerName = contract.EKSSigner }, true},
		"another address":          {at("10.96.0.1"), false},
		"another address too":      {at("10.0.0.1", "10.96.0.1"), false},
		"no address":               {at(), false},
		"a finished pod's address": {at("10.0.0.2"), false},
		"a node's address":         {at("10.0.0.3"), false},
		"the API server's name":    {func(_ *spec, r *request) { r.DNSNames = []string{"kubernetes.default.svc"} }, false},
		"a URI":                    {func(_ *spec, r *request) { r.URIs = []*url.URL{{Scheme: "spiffe", Host: "a"}} }, false},
		"a real node's name":       {func(_ *spec, r *request) { r.Subject.CommonName = "system:node:real" }, false},
		"another group":            {func(_ *spec, r *request) { r.Subject.Organization = []string{"system:masters"} }, false},
		"more in the subject":      {func(_ *spec, r *request) { r.Subject.OrganizationalUnit = []string{"admins"} }, false},
		"another link's request":   {func(s *spec, _ *request) { s.Username = contract.LinkUser("a-to-c") }, false},
		"the clients' signer":      {func(s *spec, _ *request) { s.SignerName = certificatesv1.KubeAPIServerClientSignerName }, false},
		"use as a client":          {func(s *spec, _ *request) { s.Usages = append(s.Usages, certificatesv1.UsageClientAuth) }, false},
		"use as a CA": {func(_ *spec, r *request) {
			r.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 19}, Value: []byte{0x30, 3, 1, 1, 0xff}}}
		}, false},
	} {
		s := spec{Username: contract.LinkUser("a-to-b"), SignerName: certificatesv1.KubeletServingSignerName, Usages: contract.KubeletUsages()}
		r := request{Subject: contract.KubeletSubject("a-to-b"), IPAddresses: []net.IP{net.ParseIP("10.0.0.1")}}
		c.change(&s, &r)
		s.Request, err = cert.MakeCSRFromTemplate(key, &r)
		must.Succeed(t, err)
		if err := allowed.check(s); (err == nil) != c.approved {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNoAPIServersAddressIsApproved(t *testing.T) {
	// Its certificate names 127.0.0.1 and example.com.
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"items": [{"endpoints": [{"addresses": ["192.0.2.2"]}]}]}`))
	}))
	defer server.Close()
	home, err := kubernetes.NewForConfigAndClient(&rest.Config{Host: server.URL}, server.Client())
	must.Succeed(t, err)
	servers, err := readAPIServers(t.Context(), home)
	must.Succeed(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must.Succeed(t, err)

	for name, c := range map[string]struct {
		ip    string
		names []string
		want  error
	}{
		"an address of its own":      {"192.0.2.1", []string{"tools.example"}, nil},
		"one in the certificate":     {"127.0.0.1", nil, errAPIServer},
		"a name in the certificate":  {"192.0.2.1", []string{"example.com"}, errAPIServer},
		"that of another API server": {"192.0.2.2", nil, errAPIServer},
	} {
		allowed := allowance{link: "a-to-b", signers: contract.KubeletSigners(nil), ips: []net.IP{net.ParseIP(c.ip)}, names: c.names, apiServers: servers}
		request, err := cert.MakeCSR(key, new(contract.KubeletSubject("a-to-b")), c.names, allowed.ips)
		must.Succeed(t, err)
		err = allowed.check(certificatesv1.CertificateSigningRequestSpec{
			Username: contract.LinkUser("a-to-b"), SignerName: certificatesv1.KubeletServingSignerName, Usages: contract.KubeletUsages(), Request: request,
		})
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
