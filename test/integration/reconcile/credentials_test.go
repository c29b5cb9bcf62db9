package reconcile_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

// account makes an account with a cluster role, and returns how to be it.
func (s *scene) account(c *lab.Cluster, name, role string) *rest.Config {
	c.Kubectl(s, "-n", s.name, "create", "serviceaccount", name).OK(s)
	c.Kubectl(s, "create", "clusterrolebinding", s.name+"-"+name, "--clusterrole", role, "--serviceaccount", s.name+":"+name).OK(s)
	return c.AccountConfig(s, s.name, name)
}

func credentialsRotate(s *scene) {
	kubeconfig := filepath.Join(s.TempDir(), "config")
	use := func(account *rest.Config) {
		s.editKubeconfig(kubeconfig, func(config *clientcmdapi.Config) {
			config.AuthInfos[config.Contexts["a"].AuthInfo].Token = account.BearerToken
		})
	}
	use(s.account(s.a, "old", "cluster-admin"))
	revision := s.commit(s.fleet(specs{"a": ""}))
	s.reconcile("--kubeconfig", kubeconfig)
	s.awaitReady(revision, s.a)

	use(s.account(s.a, "new", "cluster-admin"))
	s.a.Delete(s, "", "clusterrolebinding", s.name+"-old")
	s.awaitReady(s.commit(gitserver.Files{"a/one.yaml": s.configMap("one", "1")}), s.a)

	s.a.Kubectl(s, "create", "clusterrole", s.name, "--verb=get,list", "--resource=configmaps,leases,nodes").OK(s)
	readOnly := filepath.Join(s.TempDir(), "config")
	s.must(lab.WriteKubeconfig(readOnly, map[string]*rest.Config{"a": s.account(s.a, "on-call", s.name)}))
	s.expect(s.exclave("status", "--kubeconfig", readOnly, "-o", "json").OK(s), `"ready": true`, `"holder": "`)

	watching := s.lab.StartExclave(s, "status", s.git.URL, "--watch")
	watching.AwaitLog(s, "CLUSTER")
	s.commit(s.fleet(specs{"a": "suspend: true"}))
	watching.AwaitLog(s, "Suspended")
}

func clusterAPISecret(s *scene) {
	store := func(account *rest.Config) {
		path := filepath.Join(s.TempDir(), "config")
		s.must(lab.WriteKubeconfig(path, map[string]*rest.Config{"b-admin@b": account}))
		s.a.Apply(s, s.a.Kubectl(s, "-n", s.name, "create", "secret", "generic", "b-kubeconfig",
			"--type=cluster.x-k8s.io/secret", "--from-file=value="+path, "--dry-run=client", "-o", "yaml").OK(s))
	}
	store(s.account(s.b, "old", "cluster-admin"))
	// Nothing listens at the first endpoint, and b's context is not in the kubeconfig.
	deadEnd := fmt.Sprintf("https://127.0.0.1:%d", lab.FreePorts(1)[0])
	revision := s.commit(s.fleet(specs{
		"a": "", "b": "context: elsewhere, endpoints: ['" + deadEnd + "'], kubeconfigSecret: {namespace: " + s.name + ", name: b-kubeconfig}",
	}))
	s.reconcile("--in-cluster=a", "--kubeconfig", s.lab.Kubeconfig)
	s.awaitReady(revision, s.a, s.b)

	store(s.account(s.b, "new", "cluster-admin"))
	s.b.Delete(s, "", "clusterrolebinding", s.name+"-old")
	s.awaitReady(s.commit(gitserver.Files{"b/one.yaml": s.configMap("one", "1")}), s.b)
}

// linkFollowsTheKubeconfig changes how the host c is reached, and looks at what the link is given.
func linkFollowsTheKubeconfig(s *scene) {
	type credential struct {
		Endpoints    []string
		Proxy, Token string
		CA           []byte
	}
	kubeconfig := filepath.Join(s.TempDir(), "config")
	use := func(change func(*clientcmdapi.Cluster)) {
		s.editKubeconfig(kubeconfig, func(config *clientcmdapi.Config) { change(config.Clusters["c"]) })
	}
	stored := func() (c credential) {
		secret, err := s.a.Clientset.CoreV1().Secrets(system).Get(s.Context(), "exclave-link-a-to-c", metav1.GetOptions{})
		s.must(err)
		s.must(json.Unmarshal(secret.Data["host"], &c))
		return c
	}
	apply := func(change func(*clientcmdapi.Cluster)) (credential, lab.Result) {
		use(change)
		result := s.exclave("apply", "--kubeconfig", kubeconfig).Exits(s, 0)
		return stored(), result
	}
	s.commit(s.fleet(specs{"a": "", "c": ""}, document("Peering", "p", "home: a, hosts: {names: [c]}")))

	first, _ := apply(func(c *clientcmdapi.Cluster) { c.CertificateAuthorityData, c.InsecureSkipTLSVerify = nil, true })
	s.must(equal(string(first.CA), string(s.c.Config.CAData)))
	again, _ := apply(func(*clientcmdapi.Cluster) {})
	s.must(equal(again.Token, first.Token))

	moved, _ := apply(func(c *clientcmdapi.Cluster) { c.Server = s.c.Config.Host })
	s.must(equal(fmt.Sprint(moved.Endpoints), "["+s.c.Config.Host+"]"))

	var proxy string
	proxied, _ := apply(func(c *clientcmdapi.Cluster) { s.c.BehindProxy(s, c); proxy = c.ProxyURL })
	s.must(equal(proxied.Proxy, proxy))

	// A gateway such as Rancher's knows its own users, and no account of the cluster's.
	target, err := url.Parse(s.c.Config.Host)
	s.must(err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport, err = rest.TransportFor(s.c.ExclaveConfig)
	s.must(err)
	gateway := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+s.c.ExclaveConfig.BearerToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer gateway.Close()
	kept, result := apply(func(c *clientcmdapi.Cluster) {
		c.Server, c.CertificateAuthorityData = gateway.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw})
	})
	s.expect(result.Stderr, "warning: link a-to-c", "does not work, and was not stored")
	s.must(equal(kept.Proxy, proxy))

	// A reconciler mends a link that its agent reports as down.
	use(func(*clientcmdapi.Cluster) {})
	s.reconcile("--kubeconfig", kubeconfig)
	s.eventually("the first address", func() error { return equal(stored().Endpoints[0], s.c.ExclaveConfig.Host) })
	s.a.Apply(s, `{apiVersion: v1, kind: ConfigMap, data: {link.json: '{"message": "cannot reach c"}'},
  metadata: {namespace: exclave-system, name: exclave-status-a-to-c, labels: {exclave.dev/link: a-to-c}}}`)
	use(func(c *clientcmdapi.Cluster) { c.Server = s.c.Config.Host })
	s.eventually("the new address", func() error { return equal(stored().Endpoints[0], s.c.Config.Host) })
}
