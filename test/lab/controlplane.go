package lab

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/lab/tools"
)

// Launch is Start for a program: it takes no lock, builds nothing, and leaves Close to the caller.
func Launch(ctx context.Context, opts Options, log *slog.Logger) (_ *Lab, err error) {
	l := &Lab{}
	l.tools, err = tools.New(log)
	if err != nil {
		return nil, err
	}
	l.Dir, err = os.MkdirTemp(memoryDir(), "exclave-lab-")
	if err != nil {
		return nil, err
	}
	l.Kubeconfig, l.AdminKubeconfig = filepath.Join(l.Dir, "kubeconfig"), filepath.Join(l.Dir, "admin.kubeconfig")
	l.keeper, err = newKeeper("rm", "-rf", l.Dir)
	if err != nil {
		return nil, err
	}
	if err := l.startControlPlanes(ctx, opts); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// memoryDir is a tmpfs where there is one: etcd waits for every write.
func memoryDir() string {
	if _, err := os.Stat("/dev/shm"); err == nil {
		return "/dev/shm"
	}
	return os.TempDir()
}

func programsFor(specs []Spec) []string {
	programs := []string{"etcd", "kube-apiserver"}
	if slices.ContainsFunc(specs, func(s Spec) bool { return s.Controllers }) {
		programs = append(programs, "kube-controller-manager")
	}
	if slices.ContainsFunc(specs, func(s Spec) bool { return s.Scheduler }) {
		programs = append(programs, "kube-scheduler")
	}
	return programs
}

func (l *Lab) startControlPlanes(ctx context.Context, opts Options) error {
	ports := FreePorts(2 + len(opts.Clusters))
	for i, spec := range opts.Clusters {
		if err := l.prepare(spec, i+1, ports[2+i]); err != nil {
			return err
		}
	}
	if err := l.writeKubeconfigs(); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	l.Etcd = fmt.Sprintf("http://127.0.0.1:%d", ports[0])
	if _, err := l.daemon(ctx, fail, l.Dir, "etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--heartbeat-interval=10", "--election-timeout=100",
		"--listen-client-urls="+l.Etcd, "--advertise-client-urls="+l.Etcd, fmt.Sprintf("--listen-peer-urls=http://127.0.0.1:%d", ports[1])); err != nil {
		return err
	}
	// An API server that finds no etcd waits a second before it tries again.
	if err := Poll(ctx, func() error { return accepts(strings.TrimPrefix(l.Etcd, "http://")) }); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for i, spec := range opts.Clusters {
		if opts.ShortTimers {
			spec = withShortTimers(spec)
		}
		l.Clusters[i].apiServerFlags = append(apiServerFlags(spec.Name, i+1, ports[2+i], l.Etcd), spec.APIServerFlags...)
		group.Go(func() error { return l.startControlPlane(ctx, fail, l.Clusters[i], spec) })
	}
	return group.Wait()
}

// KillAPIServer ends a control plane's API server as kill -9 does.
func (c *Cluster) KillAPIServer() { c.apiServer.Kill() }

// StartAPIServer starts it again, and waits until it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) (err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	c.apiServer, err = c.lab.daemon(ctx, fail, c.dir, "kube-apiserver", c.apiServerFlags...)
	if err != nil {
		return err
	}
	if err := Poll(ctx, func() error {
		if err := c.Clientset.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
			return err
		}
		_, err := c.Clientset.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{})
		return err
	}); err != nil {
		return fmt.Errorf("starting %s's API server: %w", c.Name, err)
	}
	return nil
}

func (l *Lab) startControlPlane(ctx context.Context, fail context.CancelCauseFunc, c *Cluster, spec Spec) error {
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	component := []string{"--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500"}
	if spec.Scheduler {
		if _, err := l.daemon(ctx, fail, c.dir, "kube-scheduler", component...); err != nil {
			return err
		}
	}
	if !spec.Controllers {
		return c.CreateNamespace(ctx, "default")
	}
	if _, err := l.daemon(ctx, fail, c.dir, "kube-controller-manager", slices.Concat(component, []string{
		"--root-ca-file=ca.crt", "--service-account-private-key-file=sa.key", "--flex-volume-plugin-dir=flex",
		"--cluster-signing-cert-file=ca.crt", "--cluster-signing-key-file=ca.key",
	}, spec.ControllerFlags)...); err != nil {
		return err
	}
	return Poll(ctx, func() error {
		_, err := c.Clientset.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func apiServerFlags(name string, n, port int, etcd string) []string {
	return []string{
		"--etcd-servers=" + etcd, "--etcd-prefix=/" + name, "--etcd-count-metric-poll-period=0",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprint("--secure-port=", port), "--endpoint-reconciler-type=none",
		fmt.Sprintf("--service-cluster-ip-range=10.%d.0.0/16", 100+n),
		// Webhooks and aggregated APIs are reached by their endpoints, so no cluster IP is ever dialled.
		"--enable-aggregator-routing",
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--client-ca-file=ca.crt", "--token-auth-file=tokens.csv",
		"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction", "--allow-privileged",
		"--service-account-issuer=https://" + name + ".lab", "--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key",
		"--kubelet-client-certificate=tls.crt", "--kubelet-client-key=tls.key", "--kubelet-preferred-address-types=InternalIP",
		"--audit-policy-file=audit.json", "--audit-log-path=audit.log", "--audit-log-maxsize=4096",
		"--enable-priority-and-fairness=false", "--profiling=false",
	}
}

func withShortTimers(spec Spec) Spec {
	spec.APIServerFlags = append([]string{"--default-not-ready-toleration-seconds=5", "--default-unreachable-toleration-seconds=5"}, spec.APIServerFlags...)
	spec.ControllerFlags = append([]string{"--node-monitor-period=1s", "--node-monitor-grace-period=10s", "--node-eviction-rate=10"}, spec.ControllerFlags...)
	return spec
}

// daemon starts a program in dir, and calls fail with the end of its log when it exits.
func (l *Lab) daemon(ctx context.Context, fail context.CancelCauseFunc, dir, name string, args ...string) (*Process, error) {
	path, err := l.tools.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	cmd := l.keeper.adopt(exec.Command(path, args...))
	// Collecting garbage is much of the CPU that an API server takes to start.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOGC=400")
	p, err := StartProcess(cmd, filepath.Join(dir, name+".log"))
	if err != nil {
		return nil, err
	}
	go func() {
		<-p.Done() // at the latest when the lab closes
		fail(fmt.Errorf("%s exited:\n%s", name, p.Tail(15)))
	}()
	return p, nil
}

// nextPort keeps a port that was handed out, and is not listened on yet, from being handed out again.
var nextPort = func() *atomic.Int32 {
	var next atomic.Int32
	next.Store(rand.Int32N(10000))
	return &next
}()

// FreePorts returns loopback ports that nothing listens on. They lie below the
// range that the kernel hands out, so no outgoing connection takes one meanwhile.
func FreePorts(n int) []int {
	var ports []int
	for len(ports) < n {
		port := 20000 + int(nextPort.Add(1))%10000
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			defer listener.Close()
			ports = append(ports, port)
		}
	}
	return ports
}

func accepts(address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}
