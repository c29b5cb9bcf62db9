package chaos

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/podtest"
)

// bystander marks an object that Exclave must leave alone.
const bystander = "chaos.test/bystander"

// world is one lab, and all that is recorded of it.
type world struct {
	*testing.T
	lab     *lab.Lab
	repo    *repo
	history *history
	reports *reports
	cloud   *cloud
	story   *story
	tally   *faults.Tally
	// busy has a lock for each thing that only one fault at a time may have.
	busy        map[string]*sync.Mutex
	wasUpgraded atomic.Bool
}

func newWorld(t *testing.T, tally *faults.Tally) *world {
	released, logs := lab.Released(t, lab.ReleasedCommit), t.ArtifactDir()
	audit := []string{"--audit-policy-file=" + writeAuditPolicy(t)}
	l := lab.Up(t, lab.Options{
		Clusters: []lab.Spec{{Name: hq, APIServerFlags: audit}, {Name: east, APIServerFlags: audit}, {Name: front, NoNode: true, NoScheduler: true, APIServerFlags: audit}},
		Unrouted: true, KubectlImage: true, ShortTimers: true, QuickRestarts: true,
	})
	l.LoadBinary(t, releasedImage, released)
	if *faultsFlag > sequenceLength {
		l.LoadBinary(t, nextImage, lab.Binary(t))
	}
	file, err := os.Create(filepath.Join(logs, "journal.log"))
	must.Succeed(t, err)
	t.Cleanup(func() { _ = file.Close() })
	journal := log.New(file, "", log.Lmicroseconds)
	w := &world{
		T: t, lab: l, repo: &repo{Server: l.GitServer(t, gitserver.Options{})}, history: newHistory(t, journal), reports: listenForReports(t, l, journal),
		cloud: &cloud{}, story: &story{journal: journal}, tally: tally, busy: map[string]*sync.Mutex{hq: {}, east: {}, network: {}, git: {}},
	}
	for _, name := range clusters {
		c := l.Cluster(name)
		c.KeepLogs(t, system, logs)
		etcd := faults.Etcd{URL: "http://127.0.0.1:2379", Client: &http.Client{Transport: &http.Transport{DialContext: c.Dial, DisableKeepAlives: true}}}
		must.Succeed(t, w.history.follow(t.Context(), name, etcd))
		must.Succeed(t, c.CreateNamespace(t.Context(), data))
	}
	l.Cluster(east).AddStorage(t, "disks")
	w.story.tell("the lab is up: " + w.repo.commit(t, func(c *commit) { c.image = releasedImage }))
	lab.Run(t, l.Command(released, w.installArgs()...)).OK(t)
	w.populate()
	w.story.tell("the released version runs every workload")
	w.story.take()

	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { every(t.Context(), time.Second, w.keepInstalled) })
	running.Go(func() { every(t.Context(), cloudPeriod, w.deleteUnknownNodes) })
	return w
}

func (w *world) populate() {
	for _, l := range links {
		podtest.AwaitSteering(w, w.lab.Cluster(l.home), l.namespace)
		must.Succeed(w, w.create(l.home, deployment(l.namespace)))
	}
	must.Succeed(w, w.create(hq, statefulSet()))
	for _, text := range hostsOwn {
		o := parse(w, text)
		o.SetAnnotations(map[string]string{bystander: "true"})
		lab.Eventually(w, "east's own objects", func() error { return w.lab.Cluster(east).Client.Create(w.Context(), o) })
	}
	w.lab.Cluster(hq).Apply(w, service(shop, "taken", ""))
	if found := w.await(func(now state) faults.Violations { return append(now.workloads(), now.isolation()...) }); len(found) > 0 {
		w.Fatalf("before any fault:\n%s", found)
	}
}

func (w *world) installArgs() []string {
	return []string{"install", w.repo.URL, "--into", hq, "--interval=2s", "--wait=false", "--timeout=15s"}
}

// keepInstalled stands in for whoever upgrades the reconcilers, and tries until they have the Fleet's image.
func (w *world) keepInstalled() {
	if imageOf(w.history.now()[id{hq, "Deployment", system, reconciler}]) != w.repo.head().image {
		result := w.lab.Exclave(w, w.installArgs()...)
		w.story.tell(fmt.Sprintf("(exclave install exited with %d)", result.Code))
	}
}

// keepCallers makes each caller that is missing, and clears away one that has failed. Whether that had a cause is judged.
func (w *world) keepCallers(now objects) {
	for _, c := range callers {
		switch pod := now.pod(c.id()); {
		case pod == nil:
			_ = w.create(c.home, c.yaml())
		case finished(pod):
			_ = w.delete(c.home, pod)
		}
	}
}

// requestTimeout bounds the test's own requests, which may meet a webhook that is stopped.
const requestTimeout = 12 * time.Second

func (w *world) create(cluster, text string) error {
	ctx, cancel := context.WithTimeout(w.Context(), requestTimeout)
	defer cancel()
	return w.lab.Cluster(cluster).Client.Create(ctx, parse(w, text))
}

func (w *world) delete(cluster string, o object, options ...client.DeleteOption) error {
	ctx, cancel := context.WithTimeout(w.Context(), requestTimeout)
	defer cancel()
	return w.lab.Cluster(cluster).Client.Delete(ctx, o.DeepCopyObject().(object), append(options, client.Preconditions{UID: new(o.GetUID())})...)
}

func parse(t testing.TB, text string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	must.Succeed(t, yaml.Unmarshal([]byte(text), o))
	return o
}

func every(ctx context.Context, period time.Duration, do func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(period):
			do()
		}
	}
}

// story is what the test has done in this sequence.
type story struct {
	journal *log.Logger
	mu      sync.Mutex
	lines   []string
}

func (s *story) tell(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lines = append(s.lines, faults.Clock(time.Now())+" "+what)
	s.journal.Print("TEST ", what)
}

func (s *story) take() (lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines, s.lines = s.lines, nil
	return lines
}
