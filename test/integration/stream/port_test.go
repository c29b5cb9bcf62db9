package stream_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// caller is a client of the kubelet port. With no roots it does not check the port's certificate.
type caller struct {
	certificates []tls.Certificate
	token        string
	roots        *x509.CertPool
}

// call finds the port in the node's status, as an API server does.
func (w *world) call(t *testing.T, c caller, method, path string) (code int, body string, err error) {
	live, err := w.home.Clientset.CoreV1().Nodes().Get(t.Context(), node, metav1.GetOptions{})
	if err != nil || len(live.Status.Addresses) == 0 {
		return 0, "", errors.Join(err, errors.New("the node has no address"))
	}
	url := fmt.Sprintf("https://%s:%d%s", live.Status.Addresses[0].Address, live.Status.DaemonEndpoints.KubeletEndpoint.Port, path)
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	must.Succeed(t, err)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
		Certificates: c.certificates, RootCAs: c.roots, InsecureSkipVerify: c.roots == nil,
	}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

func (w *world) answers(t *testing.T, c caller, method, path string, want int) error {
	code, body, err := w.call(t, c, method, path)
	if err == nil && code != want {
		err = fmt.Errorf("%s %s: got %d %q, want %d", method, path, code, body, want)
	}
	return err
}

// signed returns a caller with a certificate from a cluster's CA.
func (w *world) signed(t *testing.T, cluster, name string, change func(*x509.Certificate)) caller {
	ca, err := tls.LoadX509KeyPair(filepath.Join(w.Dir, cluster, "ca.crt"), filepath.Join(w.Dir, cluster, "ca.key"))
	must.Succeed(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must.Succeed(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if change != nil {
		change(template)
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	must.Succeed(t, err)
	return caller{certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
}

func (w *world) callers(t *testing.T) {
	grant := func(name, subject, verb, resource, node string) {
		w.home.Kubectl(t, "create", "clusterrole", name, "--verb="+verb, "--resource="+resource, "--resource-name="+node).OK(t)
		w.home.Kubectl(t, "create", "clusterrolebinding", name, "--clusterrole="+name, subject).OK(t)
	}
	w.home.Kubectl(t, "create", "serviceaccount", "scraper").OK(t)
	grant("elsewhere", "--user=elsewhere", "*", "nodes/proxy,nodes/metrics,nodes/stats", "another-node")
	grant("scraper", "--serviceaccount=default:scraper", "get", "nodes/metrics", node)
	grant("reader", "--user=reader", "get", "nodes/proxy", node)
	grant("operators", "--group=operators", "*", "nodes/proxy,nodes/metrics,nodes/stats", node)
	operator := func(change func(*x509.Certificate)) func(*x509.Certificate) {
		return func(c *x509.Certificate) { c.Subject.Organization = []string{"operators"}; change(c) }
	}
	valid := operator(func(*x509.Certificate) {})
	allowed := w.signed(t, "home", "olga", valid)
	lab.Eventually(t, "the port", func() error { return w.answers(t, allowed, "GET", "/metrics/resource", 200) })

	requests := []string{
		"GET /metrics/resource", "GET /nodes/" + node + "/metrics/resource", "GET /healthz", "GET /containerLogs/work/none/c",
		"GET /exec/work/none/c", "POST /exec/work/none/c", "POST /attach/work/none/c", "POST /portForward/work/none", "GET /pods",
		"GET /stats/summary", "GET /nodes/" + node + "/stats/summary",
	}
	all := func(code int) []int { return slices.Repeat([]int{code}, len(requests)) }
	for name, c := range map[string]struct {
		caller
		want []int
	}{
		"no certificate":             {caller{}, all(401)},
		"a made-up token":            {caller{token: "made-up"}, all(401)},
		"the host's administrator":   {caller{token: w.host.Config.BearerToken}, all(401)},
		"the host's CA":              {w.signed(t, "host", "olga", valid), all(401)},
		"an expired certificate":     {w.signed(t, "home", "olga", operator(func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) })), all(401)},
		"a serving certificate":      {w.signed(t, "home", "olga", operator(func(c *x509.Certificate) { c.ExtKeyUsage[0] = x509.ExtKeyUsageServerAuth })), all(401)},
		"no rights":                  {w.signed(t, "home", "nobody", nil), all(403)},
		"rights on another node":     {w.signed(t, "home", "elsewhere", nil), all(403)},
		"a token for metrics alone":  {caller{token: w.home.AccountConfig(t, "default", "scraper").BearerToken}, []int{200, 200, 403, 403, 403, 403, 403, 403, 403, 403, 403}},
		"the right to read, not run": {w.signed(t, "home", "reader", nil), []int{403, 403, 200, 400, 403, 403, 403, 403, 404, 403, 403}},
		"every right":                {allowed, []int{200, 200, 200, 400, 400, 400, 400, 400, 404, 200, 200}},
	} {
		for i, request := range requests {
			method, path, _ := strings.Cut(request, " ")
			if err := w.answers(t, c.caller, method, path, c.want[i]); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}

	t.Run("a host pod that no home pod stands for is out of reach", func(t *testing.T) {
		lab.Eventually(t, "the host's own pod", func() error {
			return w.host.Kubectl(t, "run", "own", "--namespace=home-work", "--image=none").Err()
		})
		for _, namespace := range []string{"work", "home-work"} {
			if code, body, err := w.call(t, allowed, "GET", "/containerLogs/"+namespace+"/own/own"); code != 400 || !strings.Contains(body, "is not in cluster host") {
				t.Errorf("as %s/own: got %d %q, %v", namespace, code, body, err)
			}
		}
	})

	t.Run("a revoked right is gone", func(t *testing.T) {
		w.home.Delete(t, "", "clusterrolebinding", "operators")
		lab.Eventually(t, "a refusal", func() error { return w.answers(t, allowed, "GET", "/healthz", 403) })
	})
}

func (w *world) certificates(t *testing.T) {
	trusting := func(pem []byte) caller {
		roots, err := cert.NewPoolFromBytes(pem)
		must.Succeed(t, err)
		return caller{token: w.home.Config.BearerToken, roots: roots}
	}
	homeCA := trusting(w.home.Config.CAData)

	t.Run("the home signs it by default", func(t *testing.T) {
		lab.Eventually(t, "a certificate from the home's CA", func() error { return w.answers(t, homeCA, "GET", "/healthz", 200) })
	})

	t.Run("a signer that does not answer shows in status", func(t *testing.T) {
		w.apply(t, ", certificate: {signerName: example.com/absent}")
		lab.Eventually(t, "status to say why", func() error {
			if got := w.Exclave(t, "status", w.repo); got.Code != 1 || !strings.Contains(got.Stdout, "nothing signs for example.com/absent") {
				return fmt.Errorf("%s", got)
			}
			return nil
		})
		must.Succeed(t, w.answers(t, caller{token: homeCA.token}, "GET", "/healthz", 200))
		if err := w.answers(t, homeCA, "GET", "/healthz", 200); !errors.As(err, new(x509.UnknownAuthorityError)) {
			t.Errorf("a caller that trusts only the home's CA got %v", err)
		}
	})

	t.Run("signerName", func(t *testing.T) {
		w.apply(t, ", certificate: {signerName: kubernetes.io/kubelet-serving}")
		lab.Eventually(t, "a certificate from the home's CA", func() error { return w.answers(t, homeCA, "GET", "/healthz", 200) })
		lab.Eventually(t, "status", func() error { return w.Exclave(t, "status", w.repo).Err() })
	})

	t.Run("secretName", func(t *testing.T) {
		w.apply(t, ", certificate: {secretName: port}")
		for _, step := range []string{"the Secret's certificate", "its replacement"} {
			chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
			must.Succeed(t, err)
			w.home.Delete(t, "exclave-system", "secret", "port", "--ignore-not-found")
			must.Succeed(t, w.home.Client.Create(t.Context(), &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: "exclave-system", Name: "port"},
				Data:       map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
			}))
			lab.Eventually(t, step, func() error { return w.answers(t, trusting(chain), "GET", "/healthz", 200) })
		}
	})
}
