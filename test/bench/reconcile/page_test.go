package reconcile_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
	inventory "github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

var pageClusters = flag.Int("page-clusters", 500, "the clusters on the page, each of 200 Apps")

const pageApps = 200

// BenchmarkPage serves 500 clusters of 200 Apps, beside `exclave status`. So many Apps cannot be applied to one API
// server, so the benchmark stores each cluster's state itself, with a full history. No reconciler runs.
func BenchmarkPage(b *testing.B) {
	f := startFleet(b, fleetOptions{clusters: *pageClusters})
	first := "main@sha1:" + f.git.Commit(b, f.everyAppEverywhere())
	stores := f.storeStates(first)

	began := time.Now()
	ui := f.lab.StartExclave(b, "ui", f.git.URL, "--kubeconfig", f.kubeconfig)
	memory := samplePeak(b, ui.PID(), often)
	ui.AwaitLog(b, "token=")
	address, err := url.Parse(strings.Fields(ui.Log())[0])
	must.Succeed(b, err)
	get := func(path string) (body string, took time.Duration) {
		view, began := *address, time.Now()
		view.Path = path
		response, err := http.Get(view.String())
		must.Succeed(b, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		must.Succeed(b, err)
		return string(text), time.Since(began)
	}
	var starting time.Duration
	awaitText := func(cluster, text string) {
		lab.Within(b, 3*time.Minute, cluster+" to show "+text, func() error {
			body, took := get("/clusters/" + cluster)
			if starting = max(starting, took); !strings.Contains(body, text) {
				return fmt.Errorf("it shows:\n%s", body)
			}
			return nil
		})
	}
	for _, cluster := range f.clusters {
		awaitText(cluster, "stored-by-the-benchmark")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(time.Since(began).Seconds(), "all-shown-s")
	b.ReportMetric(milliseconds(starting), "slowest-while-starting-ms")

	// Each round changes one cluster, so that no view comes from what was worked out for the last.
	var shown, answers []time.Duration
	for i := range 11 {
		head, marker := stateOf(f.clusters[i], first), fmt.Sprint("changed-", i)
		head.Status.Notice = marker
		must.Succeed(b, stores[i].SaveHead(b.Context(), head, inventory.Inventory{}))
		shown = append(shown, timed(func() { awaitText(f.clusters[i], marker) }))
		for _, path := range []string{"/", "/map", "/apps/app-7", "/clusters/" + f.clusters[i]} {
			_, took := get(path)
			answers = append(answers, took)
		}
	}
	b.ReportMetric(milliseconds(middle(shown)), "change-shown-ms")
	b.ReportMetric(milliseconds(middle(answers)), "answer-ms")
	b.ReportMetric(milliseconds(slices.Max(answers)), "slowest-answer-ms")

	const rest = 8 * time.Second
	spent := cpuTime(b, ui.PID())
	time.Sleep(rest)
	b.ReportMetric(milliseconds(cpuTime(b, ui.PID())-spent)/rest.Seconds(), "idle-CPU-ms/s")
	idle, _ := familyMemory(ui.PID())
	peak, _ := memory.stop()
	b.ReportMetric(idle, "idle-MiB")
	b.ReportMetric(peak, "peak-MiB")
	ui.Kill()

	began = time.Now()
	peer := f.lab.StartExclave(b, "status", f.git.URL, "--kubeconfig", f.kubeconfig, "--timeout=3m")
	memory = samplePeak(b, peer.PID(), often)
	if <-peer.Done(); peer.Code() != 0 {
		b.Fatal(peer.Tail(20))
	}
	b.ReportMetric(time.Since(began).Seconds(), "status-s")
	peak, _ = memory.stop()
	b.ReportMetric(peak, "status-peak-MiB")
}

func (f *fleet) everyAppEverywhere() gitserver.Files {
	var text strings.Builder
	declare := func(kind, name, spec string) {
		fmt.Fprintf(&text, "---\n{apiVersion: exclave.dev/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
	}
	declare("Fleet", "bench", "")
	for i, cluster := range f.clusters {
		declare("Cluster", cluster, fmt.Sprint("wave: ", i%5))
	}
	for i := range pageApps {
		declare("App", fmt.Sprint("app-", i), "clusters: {}, path: app")
	}
	return gitserver.Files{"clusters/fleet.yaml": text.String(), "app/app.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: app}}\n"}
}

func (f *fleet) storeStates(revision string) []*state.Store {
	stores := make([]*state.Store, len(f.clusters))
	var storing errgroup.Group
	storing.SetLimit(4)
	for i, cluster := range f.clusters {
		must.Succeed(f, f.lab.Clusters[0].CreateNamespace(f.Context(), f.standIns[i].system))
		client, err := kube.New(f.standIns[i].config)
		must.Succeed(f, err)
		storing.Go(func() (err error) {
			defer client.Close()
			if stores[i], _, _, err = state.Load(f.Context(), client); err != nil {
				return err
			}
			return stores[i].SaveHead(f.Context(), stateOf(cluster, revision), inventory.Inventory{})
		})
	}
	must.Succeed(f, storing.Wait())
	return stores
}

func stateOf(cluster, revision string) state.Head {
	now := metav1.Now().Rfc3339Copy().Time
	ready := state.Status{Reason: state.Ready, Since: now, Written: true}
	head := state.Head{Version: state.Version, Fleet: "bench", Cluster: cluster, Revision: revision, Judged: revision, Status: ready, AppSummary: state.AppSummary{Count: pageApps}}
	head.Status.Notice = "stored-by-the-benchmark"
	for i := range pageApps {
		app := state.App{Name: fmt.Sprint("app-", i), Version: state.AppVersion{Content: cluster, Revision: revision}, Status: ready, Current: true, ReadySince: now}
		for age := range 10 {
			version := state.AppVersion{Content: fmt.Sprint(cluster, i, age), Revision: fmt.Sprintf("main@sha1:%040d", 10*i+age)}
			app.History = append(app.History, state.Release{AppVersion: version, At: now.AddDate(0, 0, -age), Outcome: state.Ready})
		}
		head.Apps = append(head.Apps, app)
	}
	slices.SortFunc(head.Apps, func(a, b state.App) int { return strings.Compare(a.Name, b.Name) })
	return head
}
