// Package stream_test checks the kubelet port's guard and certificates, and the
// keeping of pods' tokens, with an External agent between two real API servers.
package stream_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

const (
	node = "exclave-host"

	fleet = `
{apiVersion: exclave.dev/v1alpha1, kind: Fleet, metadata: {name: stream}, spec: {image: "lab.local/exclave:dev"}}
---
{apiVersion: exclave.dev/v1alpha1, kind: Cluster, metadata: {name: home}, spec: {runsPods: false}}
---
{apiVersion: exclave.dev/v1alpha1, kind: Cluster, metadata: {name: host}, spec: {}}
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: link}
spec: {home: home, hosts: {names: [host]}, agent: {runIn: External%s}}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: work}
spec: {home: home, namespaces: [work], placement: HostsOnly, namespaceMapping: Prefixed}
`
)

type world struct {
	*lab.Lab
	home, host *lab.Cluster
	repo       string
	agent      *lab.Process
}

func TestExternalAgent(t *testing.T) {
	l := lab.Start(t, lab.Options{Clusters: []lab.Spec{{Name: "home", Controllers: true}, {Name: "host", Controllers: true, Scheduler: true}}})
	w := &world{Lab: l, home: l.Cluster("home"), host: l.Cluster("host"), repo: t.TempDir()}
	w.host.AddStandIn(t, lab.StandIn{Name: "stand-in", ReportPods: true})
	w.apply(t, "")
	// The agent's kubeconfig has no CA for the home, and reaches the host only through a proxy.
	config, err := clientcmd.LoadFromFile(l.Kubeconfig)
	must.Succeed(t, err)
	config.Clusters["home"].CertificateAuthorityData, config.Clusters["home"].InsecureSkipTLSVerify = nil, true
	w.host.BehindProxy(t, config.Clusters["host"])
	kubeconfig := filepath.Join(t.TempDir(), "config")
	must.Succeed(t, clientcmd.WriteToFile(*config, kubeconfig))
	w.agent = l.StartExclave(t, "agent", w.repo, "--kubeconfig="+kubeconfig, "--peering=link", "--address=127.0.0.1")

	t.Run("callers", w.callers)
	t.Run("tokens", w.tokens)
	t.Run("certificates", w.certificates)
}

// apply applies the fleet, with more fields for its agent.
func (w *world) apply(t *testing.T, agent string) {
	t.Helper()
	must.Succeed(t, os.MkdirAll(filepath.Join(w.repo, "clusters"), 0o755))
	must.Succeed(t, os.WriteFile(filepath.Join(w.repo, "clusters", "fleet.yaml"), fmt.Appendf(nil, fleet, agent), 0o644))
	w.Exclave(t, "apply", w.repo, "--wait=false").OK(t)
}
