package lab

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// ServingFiles returns the files of a control plane's certificate and key, for a proxy that answers in its place.
func (c *Cluster) ServingFiles() (certificate, key string) {
	return filepath.Join(c.dir, "tls.crt"), filepath.Join(c.dir, "tls.key")
}

// ExclaveUser is who Lab.Kubeconfig acts as: an administrator whose requests are audited.
const ExclaveUser = "exclave"

const auditPolicy = `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
"rules": [{"level": "None", "users": ["lab", "system:apiserver"]}, {"level": "Metadata"}]}`

// prepare writes the keys of the lab's nth control plane, and adds it to the lab.
func (l *Lab) prepare(spec Spec, n, port int) error {
	files, err := newKeys(spec.Name, net.IPv4(10, byte(100+n), 0, 1))
	if err != nil {
		return err
	}
	exclaveToken, adminToken := rand.Text(), rand.Text()
	files["tokens.csv"] = fmt.Appendf(nil, "%s,%s,1,system:masters\n%s,lab,2,system:masters\n", exclaveToken, ExclaveUser, adminToken)
	files["audit.json"] = []byte(auditPolicy)

	address, trust := fmt.Sprint("127.0.0.1:", port), rest.TLSClientConfig{CAData: files["ca.crt"]}
	c, err := l.add(spec.Name,
		&rest.Config{Host: "https://" + address, TLSClientConfig: trust, BearerToken: adminToken},
		&rest.Config{Host: "https://" + address, TLSClientConfig: trust, BearerToken: exclaveToken})
	if err != nil {
		return err
	}
	if spec.Proxied {
		c.Proxy, err = newProxy("", address)
		if err != nil {
			return err
		}
		l.closers = append(l.closers, c.Proxy.close)
		c.ExclaveConfig.Host = "https://" + c.Proxy.Address
	}
	if err := os.Mkdir(c.dir, 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(c.dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return WriteKubeconfig(filepath.Join(c.dir, "kubeconfig"), map[string]*rest.Config{c.Name: c.Config})
}

func (l *Lab) writeKubeconfigs() error {
	exclave, admin := map[string]*rest.Config{}, map[string]*rest.Config{}
	for _, c := range l.Clusters {
		exclave[c.Name], admin[c.Name] = c.ExclaveConfig, c.Config
	}
	return errors.Join(WriteKubeconfig(l.Kubeconfig, exclave), WriteKubeconfig(l.AdminKubeconfig, admin))
}

// WriteKubeconfig writes each config's server, CA and token as a context. A lone context is the current one.
func WriteKubeconfig(path string, contexts map[string]*rest.Config) error {
	file := clientcmdapi.NewConfig()
	for name, config := range contexts {
		file.Clusters[name] = &clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData}
		file.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: config.BearerToken}
		file.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
		if len(contexts) == 1 {
			file.CurrentContext = name
		}
	}
	return clientcmd.WriteToFile(*file, path)
}

// newKeys returns a control plane's keys and certificates, by file name.
func newKeys(name string, serviceIP net.IP) (map[string][]byte, error) {
	files, keys := map[string][]byte{}, map[string]crypto.Signer{}
	for _, use := range []string{"ca", "tls", "sa"} {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		keys[use] = key
		files[use+".key"], err = keyutil.MarshalPrivateKeyToPEM(key)
		if err != nil {
			return nil, err
		}
	}
	ca, err := cert.NewSelfSignedCACert(cert.Config{CommonName: name + "-ca"}, keys["ca"])
	if err != nil {
		return nil, err
	}
	// The same certificate calls kubelets, as an administrator.
	serving, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "kube-apiserver", Organization: []string{"system:masters"}},
		NotBefore:   ca.NotBefore,
		NotAfter:    time.Now().AddDate(0, 1, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), serviceIP},
		DNSNames:    []string{"localhost", "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"},
	}, ca, keys["tls"].Public(), keys["ca"])
	files["ca.crt"] = pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: ca.Raw})
	files["tls.crt"] = pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: serving})
	return files, err
}
