package lab

import (
	"context"
	"log/slog"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/must"
)

// Cluster is one cluster of a lab. Its clients act as the test's own
// administrator, with no rate limit, and leave nothing in the audit log.
type Cluster struct {
	Name      string
	Config    *rest.Config
	Clientset *kubernetes.Clientset
	Client    client.WithWatch
	Dynamic   *dynamic.DynamicClient
	// ExclaveConfig is this cluster's context in Lab.Kubeconfig.
	ExclaveConfig *rest.Config
	// Proxy carries ExclaveConfig's traffic, if the Spec asked for it.
	Proxy *Proxy
	// Address is a whole cluster's IP address inside the lab.
	Address string

	lab     *Lab
	dir     string
	network network
	audit   auditLog
	// apiServer and its flags are a control plane's.
	apiServer      *Process
	apiServerFlags []string
}

func (l *Lab) add(name string, admin, exclave *rest.Config) (c *Cluster, err error) {
	admin.QPS, exclave.QPS, admin.WarningHandler = -1, -1, rest.NoWarnings{}
	c = &Cluster{Name: name, Config: admin, ExclaveConfig: exclave, lab: l, dir: filepath.Join(l.Dir, name)}
	l.Clusters = append(l.Clusters, c)
	c.Clientset, err = kubernetes.NewForConfig(admin)
	if err != nil {
		return nil, err
	}
	c.Dynamic, err = dynamic.NewForConfig(admin)
	if err != nil {
		return nil, err
	}
	c.Client, err = client.NewWithWatch(admin, client.Options{Log: logr.FromSlogHandler(slog.DiscardHandler)})
	return c, err
}

// CreateNamespace makes a namespace and its default account, unless they exist.
// Pods need that account, and a bare API server has no controller to make it.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	core := c.Clientset.CoreV1()
	_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	_, err = core.ServiceAccounts(name).Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, metav1.CreateOptions{})
	return client.IgnoreAlreadyExists(err)
}

// AccountConfig acts as a service account that exists, through Proxy if there is one.
func (c *Cluster) AccountConfig(t testing.TB, namespace, name string) *rest.Config {
	t.Helper()
	request, err := c.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(t.Context(), name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must.Succeed(t, err)
	config := rest.CopyConfig(c.ExclaveConfig)
	config.BearerToken = request.Status.Token
	return config
}

// Command is Lab.Command on a whole cluster's own network, which works while it is cut.
func (c *Cluster) Command(program string, args ...string) *exec.Cmd {
	return c.lab.commandIn(c.network, program, args)
}
