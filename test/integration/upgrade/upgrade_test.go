// Package upgrade shows that this version opens what earlier ones left in clusters.
// Each folder testdata/v* was recorded from a real run, and is never edited.
package upgrade

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/agent"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

const repository, linkID = "testdata/repository", "hq-to-store"

// inherited is two clusters that hold only what an earlier version stored.
type inherited struct {
	*lab.Lab
	hq, store *lab.Cluster
}

func TestOpensWhatEarlierVersionsStored(t *testing.T) {
	versions, _ := filepath.Glob("testdata/v*")
	if len(versions) == 0 {
		t.Fatal("no version is recorded")
	}
	for _, dir := range versions {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			w := inherit(t, dir)
			t.Run("no stored field is forgotten", w.fields)
			t.Run("status reads each head, the store's over its link", w.status)
			t.Run("the agent restores the stored pod", w.restoring)
			t.Run("the reconciler repairs from the stored objects", w.repairing)
		})
	}
}

func inherit(t *testing.T, dir string) inherited {
	l := lab.Start(t, lab.Options{Clusters: lab.Named("hq", "store")})
	w := inherited{Lab: l, hq: l.Cluster("hq"), store: l.Cluster("store")}
	// Home refuses its token, so the agent is on its own.
	access := strings.NewReplacer(
		"@home-server", w.hq.Config.Host, "@home-ca", encoded(w.hq.Config.CAData),
		"@host-server", w.store.Config.Host, "@host-ca", encoded(w.store.Config.CAData), "@host-token", w.store.Config.BearerToken)
	w.store.Kubectl(t, "create", "namespace", "shop").OK(t)
	for _, c := range l.Clusters {
		text, err := os.ReadFile(filepath.Join(dir, c.Name+".yaml"))
		Must(t, err)
		Must(t, c.CreateNamespace(t.Context(), contract.Namespace))
		c.Apply(t, access.Replace(string(text)))
	}
	return w
}

// fields catches one that was renamed or removed, which would otherwise be read as empty.
func (w inherited) fields(t *testing.T) {
	data := func(name string) map[string]string {
		return Await(t, w.store, contract.Namespace, name, Exists[corev1.ConfigMap]).Data
	}
	credentials := Await(t, w.store, contract.Namespace, contract.LinkName(linkID), Exists[corev1.Secret]).Data
	for into, text := range map[any]string{
		&state.Head{}:          data(contract.StateName)[contract.StateKey],
		&contract.Link{}:       data(contract.LinkName(linkID))[contract.LinkKey],
		&contract.LinkStatus{}: data(contract.LinkStatusName(linkID))[contract.LinkStatusKey],
		&contract.Credential{}: string(credentials[contract.HomeCredentialKey]),
	} {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(into); err != nil {
			t.Errorf("%T: %v", into, err)
		}
	}
}

func (w inherited) status(t *testing.T) {
	// No link is up, which is a finding.
	got := w.Exclave(t, "status", repository, "--output=json").Exits(t, 1).Stdout
	var status struct {
		Clusters []struct{ Name, Revision string }
	}
	Must(t, json.Unmarshal([]byte(got), &status))
	if c := status.Clusters; len(c) != 2 || !strings.HasPrefix(c[0].Revision, "main@sha1:") || c[1].Revision != c[0].Revision {
		t.Errorf("want both clusters on one commit, got:\n%s", got)
	}
}

func (w inherited) restoring(t *testing.T) {
	startAgent(t, w.store.Config)
	Await(t, w.store, "shop", "till", func(pod *corev1.Pod) error {
		return Want(pod.Spec.Containers[0].Image == "till:1" && pod.Labels[contract.LinkLabel] == linkID, "it is %+v", pod)
	})
}

func (w inherited) repairing(t *testing.T) {
	git := w.GitServer(t, gitserver.Options{}) // It has no commit to give.
	w.StartExclave(t, "reconcile", git.URL, "--cluster=hq")
	w.StartExclave(t, "reconcile", git.URL, "--cluster=store")
	Await(t, w.hq, "shop", "password", func(secret *corev1.Secret) error {
		return Want(string(secret.Data["PASSWORD"]) == "throwaway", "its value is another")
	})
	Await(t, w.hq, "", "exclave-store", Exists[corev1.Node])
	Await(t, w.store, "default", "prices", func(prices *corev1.ConfigMap) error {
		return Want(prices.Data["bread"] == "2.10", "it has %v", prices.Data)
	})
}

// startAgent runs the agent as it would run in a pod of that cluster, but on loopback.
func startAgent(t *testing.T, local *rest.Config) (stop func()) {
	webhook, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := agent.Run(ctx, agent.Options{
			Local: local, Identity: "test", Address: "127.0.0.1", Webhook: webhook,
			LeaseDuration: 15 * time.Second, RenewAfter: 24 * time.Hour, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		}); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait(); _ = webhook.Close() }
	t.Cleanup(stop)
	return stop
}

func encoded(ca []byte) string { return base64.StdEncoding.EncodeToString(ca) }
