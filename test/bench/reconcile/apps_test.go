package reconcile_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

// BenchmarkApps runs apply, and a reconciler, with 500 Apps of four objects in each of four clusters.
func BenchmarkApps(b *testing.B) {
	w := workload{clusters: fourClusters(false).clusters, apps: 2 * *apps}
	var floor time.Duration
	b.Run("floor", func(b *testing.B) {
		floor = timed(w.floor(b, w.start(b)))
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(floor.Seconds(), "first-sync-s")
	})
	b.Run("apply", func(b *testing.B) {
		dir, l := writeFiles(b, w.asApps()), w.start(b)
		took := timed(func() { l.Exclave(b, "apply", dir, "--wait=false").OK(b) })
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(took.Seconds(), "first-sync-s")
		if floor > 0 {
			b.ReportMetric(took.Seconds()/floor.Seconds(), "x-floor")
		}
	})
	b.Run("reconcile", func(b *testing.B) {
		r := &reconciler{B: b, git: gitserver.Start(b, gitserver.Options{})}
		commit := r.git.Commit(b, w.asApps())
		r.lab = w.start(b)
		firstSync := timed(func() {
			r.run()
			r.memory = samplePeak(b, r.process.PID(), often)
			r.awaitApps(commit, w.apps)
		})
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(firstSync.Seconds(), "first-sync-s")
		b.ReportMetric(cpuTime(b, r.process.PID()).Seconds(), "CPU-s")
		if floor > 0 {
			b.ReportMetric(firstSync.Seconds()/floor.Seconds(), "x-floor")
		}
		r.commitsToOneApp(w.apps)
		r.atRest()
		r.reportMemory()
	})
}

// sharedApp is the file of an App that gives each cluster the objects that the floor does.
func sharedApp(i int, value string) gitserver.Files {
	const cluster = "${EXCLAVE_CLUSTER}"
	return gitserver.Files{fmt.Sprintf("apps/app-%d.yaml", i): workload{}.appFile(cluster, i, value)[fmt.Sprintf("%s/app-%d.yaml", cluster, i)]}
}

// asApps states each app as an App. None waits for health, since no controller runs to report any.
func (w workload) asApps() gitserver.Files {
	files := gitserver.Files{}
	var fleet strings.Builder
	document := func(kind, name, spec string) {
		fmt.Fprintf(&fleet, "---\n{apiVersion: exclave.dev/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
	}
	document("Fleet", "bench", "")
	for _, cluster := range w.clusters {
		document("Cluster", cluster, "")
	}
	for i := range w.apps {
		document("App", fmt.Sprint("app-", i), fmt.Sprintf("clusters: {}, path: apps/app-%d.yaml, variables: {}, health: {wait: false}", i))
		maps.Copy(files, sharedApp(i, "first"))
	}
	files["clusters/fleet.yaml"] = fleet.String()
	return files
}

func (r *reconciler) awaitApps(commit string, count int) {
	for _, c := range r.lab.Clusters {
		lab.Eventually(r, c.Name+"'s Apps to be Ready on "+commit, func() error {
			stored, err := c.Clientset.CoreV1().ConfigMaps("exclave-system").Get(r.Context(), "exclave-state", metav1.GetOptions{})
			if err != nil {
				return err
			}
			head, err := state.ParseHead(stored.Data["state.json"])
			if err == nil && (!strings.HasSuffix(head.Judged, commit) || head.AppSummary.Count != count || head.AppSummary.NotReady.Count > 0) {
				err = errors.New(stored.Data["state.json"])
			}
			return err
		})
	}
}

func (r *reconciler) commitsToOneApp(count int) {
	began := time.Now()
	took := median(rounds, func(i int) time.Duration {
		value := fmt.Sprint("commit-", i)
		commit := r.git.Commit(r, sharedApp(0, value))
		took := r.until("app-0", value, func() time.Time { return callWebhook(r, r.webhook) })
		r.awaitApps(commit, count)
		return took
	})
	r.reportCommits(began, took)
}

func (r *reconciler) atRest() {
	renewed := func(since time.Time) func() error {
		return func() error {
			if renewals := len(requests(r.B, r.lab, since).To("leases").Writes()); renewals < 2*len(r.lab.Clusters) {
				return fmt.Errorf("there have been %d renewals", renewals)
			}
			return nil
		}
	}
	lab.Eventually(r, "the last status to be stored", renewed(time.Now()))
	began := time.Now()
	lab.Eventually(r, "each Lease to be renewed twice", renewed(began))
	others := requests(r.B, r.lab, began).Where(func(q lab.Request) bool { return q.Resource != "leases" })
	r.ReportMetric(float64(len(others)), "other-requests-at-rest")
}
