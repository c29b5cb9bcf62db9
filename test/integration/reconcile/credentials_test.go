package reconcile_test

import (
	"fmt"
	"path/filepath"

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
	s.a.Kubectl(s, "delete", "clusterrolebinding", s.name+"-old").OK(s)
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
	s.b.Kubectl(s, "delete", "clusterrolebinding", s.name+"-old").OK(s)
	s.awaitReady(s.commit(gitserver.Files{"b/one.yaml": s.configMap("one", "1")}), s.b)
}
