package stream_test

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// bulk is how many bytes one round of throughput moves.
const bulk = 64 << 20

const sinkAddress = lab.Gateway + ":7001"

// The proxy reaches only the home's endpoints, so the first is the benchmark's own: see sink.
const fleet = `
{apiVersion: exclave.dev/v1alpha1, kind: Fleet, metadata: {name: bench}, spec: {image: "lab.local/exclave:dev"}}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: home}
spec: {runsPods: false, endpoints: ["https://198.18.0.254:7001", "https://198.18.0.1:6443"]}
---
{apiVersion: exclave.dev/v1alpha1, kind: Cluster, metadata: {name: host}, spec: {}}
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: link}
spec: {home: home, hosts: {names: [host]}, agent: {runIn: External, replicas: 1}}
---
{apiVersion: exclave.dev/v1alpha1, kind: OffloadPolicy, metadata: {name: work}, spec: {home: home, namespaces: [work], placement: HostsOnly}}
`

type world struct {
	*lab.Lab
	home, host *lab.Cluster
	// proxy is the address of the relay's Service.
	proxy     string
	token     string
	roots     *x509.CertPool
	closeSink func()
}

func newWorld(b *testing.B) *world {
	repo := b.TempDir()
	must.Succeed(b, os.Mkdir(filepath.Join(repo, "clusters"), 0o755))
	must.Succeed(b, os.WriteFile(filepath.Join(repo, "clusters", "fleet.yaml"), []byte(fleet), 0o644))
	l := lab.Up(b, lab.Options{Clusters: []lab.Spec{{Name: "home", NoNode: true}, {Name: "host"}}, Unrouted: true})
	w := &world{Lab: l, home: l.Cluster("home"), host: l.Cluster("host")}
	w.sink(b)
	lab.Run(b, l.Command(lab.Tool(b, "kubectl"), "config", "set-cluster", "home", "--tls-server-name=kubernetes")).OK(b)
	l.Exclave(b, "apply", repo, "--wait=false").OK(b)
	l.StartExclave(b, "agent", repo, "--peering=link", "--address="+lab.Gateway)

	w.host.Kubectl(b, "run", "source", "--image="+lab.BusyboxImage, "--", "sh", "-c",
		fmt.Sprintf("mkdir /www; head -c %d /dev/zero >/www/bulk; httpd -p 8080 -h /www; echo ready; sleep 9999", bulk)).OK(b)
	w.home.Kubectl(b, "create", "rolebinding", "view", "--namespace=work", "--clusterrole=view", "--serviceaccount=work:default").OK(b)
	w.proxy = w.host.Kubectl(b, "get", "service", "relay-home-to-host", "--namespace=exclave-system", "--output=jsonpath={.spec.clusterIP}:443").OK(b)
	lab.Eventually(b, "the source", func() error {
		return w.host.Kubectl(b, "exec", "source", "--", "pidof", "httpd").Err()
	})
	w.token = w.home.AccountConfig(b, "work", "default").BearerToken
	var err error
	w.roots, err = cert.NewPoolFromBytes(w.home.Config.CAData)
	must.Succeed(b, err)
	w.awaitProxy(b)
	return w
}

func (w *world) awaitProxy(b *testing.B) {
	lab.Eventually(b, "the API proxy", func() error {
		body, err := w.client(w.proxy, true)(b.Context(), "configmaps/kube-root-ca.crt")
		if err != nil {
			return err
		}
		return body.Close()
	})
}

// leaveSink waits for the agent to fail over to the real endpoint.
func (w *world) leaveSink(b *testing.B) {
	w.closeSink()
	w.awaitProxy(b)
}

// sink is an endpoint of the home that passes TLS on, and counts the zeros that follow a length.
func (w *world) sink(b *testing.B) {
	listener, err := w.Listen("tcp", sinkAddress)
	must.Succeed(b, err)
	ctx, cancel := context.WithCancel(b.Context())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var tasks sync.WaitGroup
	w.closeSink = func() { cancel(); tasks.Wait() }
	b.Cleanup(w.closeSink)

	serve := func(client net.Conn) {
		defer client.Close()
		defer context.AfterFunc(ctx, func() { _ = client.Close() })()
		sent := bufio.NewReaderSize(client, 64<<10)
		if first, err := sent.Peek(1); err == nil && first[0] == 0 {
			var size int64
			_ = binary.Read(sent, binary.BigEndian, &size) // If it fails, the count shows that.
			received, _ := sent.Discard(int(size))
			_, _ = fmt.Fprintln(client, received)
		} else if server, err := w.Dial(ctx, "tcp", w.home.Address+":6443"); err == nil {
			defer server.Close()
			tasks.Go(func() { _, _ = io.Copy(client, server) })
			_, _ = io.Copy(server, sent)
		}
	}
	tasks.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			tasks.Go(func() { serve(client) })
		}
	})
}
