// Package stream_test checks API access and the kubelet port with stock kubectl,
// in whole clusters that nothing joins but their API servers.
package stream_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

func TestStream(t *testing.T) {
	w := newWorld(t)
	if !t.Run("placement", w.placements) {
		return // All the rest needs exec.
	}
	lab.Together(t, map[string]func(*testing.T){"kubectl": w.verbs, "access": w.access})
	t.Run("only its own link attaches to a relay", w.attaching)
	t.Run("endpoints fail over", w.failover)
	t.Run("cut", w.cut)
	t.Run("new agents and relays take over", w.replacement)
}

// world is the lab of testdata/fleet.yaml, with a pod in each of its namespaces.
type world struct {
	*lab.Lab
	control, gpu, store *lab.Cluster
	// closeEndpoint stops the endpoint of control's that agents in other clusters start with.
	closeEndpoint func()

	step, sealed, till, report, job, guest, crasher pod
}

// pod is a home pod.
type pod struct {
	home            *lab.Cluster
	namespace, name string
}

// greeter prints three lines, serves a page, and answers each line of its input.
const greeter = `for i in 1 2 3; do echo "line $i"; done; mkdir -p /tmp/www; echo served >/tmp/www/index.html; httpd -p 8080 -h /tmp/www; ` +
	`while :; do read -r line && echo "heard $line" || sleep 1; done`

func newWorld(t *testing.T) *world {
	repo := t.TempDir()
	for to, from := range map[string]string{"clusters": "testdata", "mlops": "../../../examples/mlops", "edge": "../../../examples/edge"} {
		must.Succeed(t, os.CopyFS(filepath.Join(repo, to), os.DirFS(from)))
	}
	l := lab.Up(t, lab.Options{
		Clusters: append(lab.Named("control", "gpu-east", "store"), lab.Spec{Name: "front", NoNode: true, APIServerFlags: []string{"--kubelet-certificate-authority=ca.crt"}}),
		Unrouted: true, KubectlImage: true,
	})
	w := &world{Lab: l, control: l.Cluster("control"), gpu: l.Cluster("gpu-east"), store: l.Cluster("store")}
	w.store.NAT(t)
	w.closeEndpoint = w.forward(t, lab.Gateway+":7002", w.control.Address+":6443")
	// The API server's certificate does not name the forwarder's address.
	lab.Run(t, l.Command(lab.Tool(t, "kubectl"), "config", "set-cluster", "control", "--tls-server-name=kubernetes")).OK(t)
	l.Exclave(t, "apply", repo, "--wait=false").OK(t)
	w.control.Kubectl(t, "-n", "pipelines", "create", "role", "results", "--verb=get,list,create", "--resource=configmaps").OK(t)
	w.control.Kubectl(t, "-n", "pipelines", "create", "rolebinding", "results", "--role=results", "--serviceaccount=pipelines:executor").OK(t)
	l.StartExclave(t, "agent", repo, "--peering=laptop", "--address="+lab.Gateway)

	w.step = w.run(t, pod{w.control, "pipelines", "step"}, "executor", greeter)
	w.crasher = w.run(t, pod{w.control, "pipelines", "crasher"}, "default",
		`if [ -e /tmp/ran ]; then echo second life; sleep 9999; fi; touch /tmp/ran; echo first life; exit 1`)
	w.sealed = w.run(t, pod{w.control, "sealed", "sealed"}, "default", greeter)
	w.till = w.run(t, pod{w.control, "checkout", "till"}, "till", greeter)
	w.report = w.run(t, pod{w.control, "reports", "report"}, "default", greeter)
	w.job = w.run(t, pod{l.Cluster("front"), "batch", "job"}, "default", greeter)
	w.guest = w.run(t, pod{w.gpu, "outside", "guest"}, "default", greeter)
	// front checks kubelets' certificates. It runs no approver, so apply does that work, and never again after this.
	lab.Eventually(t, "a certificate for front's kubelet port", func() error {
		l.Exclave(t, "apply", repo, "--wait=false", "--cluster=front").OK(t)
		return signed(t, l.Cluster("front"), "front-to-gpu-east", w.control.Address)
	})
	return w
}

// signed is nil once a home has signed a certificate for a link's kubelet port at that address.
func signed(t *testing.T, home *lab.Cluster, link, address string) error {
	requests, err := home.Clientset.CertificatesV1().CertificateSigningRequests().List(t.Context(), metav1.ListOptions{LabelSelector: "exclave.dev/link=" + link})
	must.Succeed(t, err)
	for _, request := range requests.Items {
		if chain, err := cert.ParseCertsPEM(request.Status.Certificate); err == nil && chain[0].VerifyHostname(address) == nil {
			return nil
		}
	}
	return fmt.Errorf("none of its %d requests is signed for %q", len(requests.Items), address)
}

// run makes a pod that asks for a token of its own, beside the usual one.
func (w *world) run(t *testing.T, p pod, account, script string) pod {
	t.Helper()
	manifest := fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata:
  name: %s
  namespace: %s
  labels: {workflows.argoproj.io/workflow: train}
spec:
  serviceAccountName: %s
  terminationGracePeriodSeconds: 1
  containers:
  - name: main
    image: %s
    command: [sh, -c, %q]
    stdin: true
    volumeMounts: [{name: tmp, mountPath: /tmp}, {name: vault, mountPath: /vault}]
  volumes:
  - {name: tmp, emptyDir: {}}
  - {name: vault, projected: {sources: [{serviceAccountToken: {path: token, audience: vault}}]}}
`, p.name, p.namespace, account, lab.KubectlImage, script)
	lab.Eventually(t, "the home to admit "+p.name+" and steer it", func() error {
		// Until the webhook is in place, a pod would be admitted as it is and stay at home.
		create := func(flag string) lab.Result {
			cmd := p.command(t, "create", "--filename=-", "--output=yaml", flag)
			cmd.Stdin = strings.NewReader(manifest)
			return lab.Run(t, cmd)
		}
		if err := has(create("--dry-run=server"), "exclave.dev/virtual"); err != nil {
			return err
		}
		return create("--dry-run=none").Err()
	})
	return p
}

// forward passes connections on until the test ends or stop is called.
func (w *world) forward(t *testing.T, from, to string) (stop func()) {
	listener, err := w.Listen("tcp", from)
	must.Succeed(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var copies sync.WaitGroup
	t.Cleanup(copies.Wait)
	pipe := func(to, from net.Conn) {
		defer context.AfterFunc(ctx, func() { _ = from.Close() })()
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	copies.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := w.Dial(ctx, "tcp", to); err != nil {
				_ = client.Close()
			} else {
				copies.Go(func() { pipe(client, server) })
				copies.Go(func() { pipe(server, client) })
			}
		}
	})
	return cancel
}

// command prepares kubectl at the pod's home, in its namespace.
func (p pod) command(t *testing.T, args ...string) *exec.Cmd {
	return p.home.Command(lab.Tool(t, "kubectl"), append([]string{"--context=" + p.home.Name, "--namespace=" + p.namespace}, args...)...)
}

func (p pod) kubectl(t *testing.T, args ...string) lab.Result {
	t.Helper()
	return lab.Run(t, p.command(t, args...))
}

// sh runs a script in the pod, by kubectl exec at its home.
func (p pod) sh(t *testing.T, script string) lab.Result {
	t.Helper()
	return p.kubectl(t, "exec", p.name, "--container=main", "--", "sh", "-c", script)
}

func (p pod) field(t *testing.T, path string) string {
	t.Helper()
	return p.kubectl(t, "get", "pod", p.name, "--output=jsonpath={"+path+"}").OK(t)
}

// in returns the pod of the same name in its host, where kubectl needs no agent.
func (p pod) in(host *lab.Cluster) pod { return pod{host, p.namespace, p.name} }

// has is nil when a command printed text, on either stream.
func has(result lab.Result, text string) error {
	if !strings.Contains(result.Stdout+result.Stderr, text) {
		return fmt.Errorf("no %q: %s", text, result)
	}
	return nil
}

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %q, want %q", what, got, want)
	}
}
