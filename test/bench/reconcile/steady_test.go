package reconcile_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

const rounds = 7

// BenchmarkSteady runs a reconciler through a first sync, one-object commits, drift and a restart.
func BenchmarkSteady(b *testing.B) {
	eachForm(b, func(b *testing.B, w workload) {
		var kubectl time.Duration
		b.Run("kubectl", func(b *testing.B) {
			one, dir := workload{clusters: w.clusters[:1], apps: w.apps, kustomize: w.kustomize}, w.write(b)
			l := one.start(b)
			one.kubectl(b, l, dir, "a")
			kubectl = median(3, func(int) time.Duration { return timed(func() { one.kubectl(b, l, dir, "a") }) })
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(milliseconds(kubectl), "ms")
		})
		b.Run("exclave", func(b *testing.B) {
			r := startReconciler(b, w)
			commit, drift := r.commits(), r.drift()
			b.ReportMetric(kubectl.Seconds()/commit.Seconds(), "commit-x-faster")
			b.ReportMetric(kubectl.Seconds()/drift.Seconds(), "drift-x-faster")
			r.reportMemory()
			r.restart()
		})
	})
}

// BenchmarkTenTimes compares one cluster of 10,000 objects with one of 1,000.
func BenchmarkTenTimes(b *testing.B) {
	var floor, firstSync, cpu, drift, memory [2]float64
	for i, apps := range []int{*apps, 10 * *apps} {
		w := workload{clusters: []string{"a"}, apps: apps}
		b.Run(fmt.Sprint(4*apps, "-floor"), func(b *testing.B) {
			floor[i] = timed(w.floor(b, w.start(b))).Seconds()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(floor[i], "first-sync-s")
			if i == 1 && floor[0] > 0 {
				b.ReportMetric(floor[1]/floor[0], "x-time")
			}
		})
		b.Run(fmt.Sprint(4*apps), func(b *testing.B) {
			r := startReconciler(b, w)
			cpu[i] = cpuTime(b, r.process.PID()).Seconds()
			b.ReportMetric(cpu[i], "CPU-s")
			firstSync[i], drift[i], memory[i] = r.firstSync.Seconds(), r.drift().Seconds(), r.reportMemory()
			if i == 1 && memory[0] > 0 {
				b.ReportMetric(firstSync[1]/firstSync[0], "x-time")
				b.ReportMetric(cpu[1]/cpu[0], "x-CPU")
				b.ReportMetric(drift[1]/drift[0], "x-drift")
				b.ReportMetric(memory[1]/memory[0], "x-memory")
			}
		})
	}
}

// reconciler polls only when its webhook is called, so that a commit is timed from the poll that sees it.
type reconciler struct {
	*testing.B
	lab       *lab.Lab
	git       *gitserver.Server
	process   *lab.Process
	webhook   string
	firstSync time.Duration
	memory    *peakMemory
}

func startReconciler(b *testing.B, w workload) *reconciler {
	r := &reconciler{B: b, git: gitserver.Start(b, gitserver.Options{})}
	commit := r.git.Commit(b, w.files())
	r.lab = w.start(b)
	r.firstSync = timed(func() {
		r.run()
		r.memory = samplePeak(b, r.process.PID(), often)
		r.awaitWritten(commit)
	})
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(r.firstSync.Seconds(), "first-sync-s")
	return r
}

func (r *reconciler) run() { r.process, r.webhook = startReconcile(r, r.lab, r.git) }

func startReconcile(t testing.TB, l *lab.Lab, git *gitserver.Server, flags ...string) (_ *lab.Process, webhook string) {
	webhook = fmt.Sprint("127.0.0.1:", lab.FreePorts(1)[0])
	cmd := l.ExclaveCommand(append([]string{"reconcile", git.URL, "--interval=1h", "--timeout=1h", "--git-webhook-addr", webhook, "-o", "json"}, flags...)...)
	cmd.Env = append(cmd.Env, "EXCLAVE_GIT_WEBHOOK_SECRET=bench")
	return lab.Background(t, cmd), webhook
}

// awaitWritten does not wait for health, since no controller runs to report any.
func (r *reconciler) awaitWritten(commit string) {
	for _, c := range r.lab.Clusters {
		lab.Eventually(r, c.Name+" to hold "+commit, func() error {
			head, err := c.Clientset.CoreV1().ConfigMaps("exclave-system").Get(r.Context(), "exclave-state", metav1.GetOptions{})
			if err == nil && !written(head, commit) {
				err = errors.New(head.Data["state.json"])
			}
			return err
		})
	}
}

func written(head *corev1.ConfigMap, commit string) bool {
	return strings.Contains(head.Data["state.json"], commit) && strings.Contains(head.Data["state.json"], `"written": true`)
}

// until times act, up to the moment that a watch shows an app's ConfigMap changed to a value.
func (r *reconciler) until(name, value string, act func() time.Time) time.Duration {
	events, err := r.lab.Cluster("a").Clientset.CoreV1().ConfigMaps(namespace).Watch(r.Context(),
		metav1.ListOptions{FieldSelector: "metadata.name=" + name, ResourceVersion: "0", TimeoutSeconds: new(int64(120))})
	must.Succeed(r.B, err)
	defer events.Stop()
	<-events.ResultChan()
	began := act()
	for event := range events.ResultChan() {
		if event.Type == watch.Modified && event.Object.(*corev1.ConfigMap).Data["value"] == value {
			return time.Since(began)
		}
	}
	r.Fatalf("%s never became %s:\n%s", name, value, r.process.Log())
	return 0
}

func (r *reconciler) commits() time.Duration {
	began := time.Now()
	took := median(rounds, func(i int) time.Duration {
		value := fmt.Sprint("commit-", i)
		commit := r.git.Commit(r, workload{}.appFile("a", 0, value))
		took := r.until("app-0", value, func() time.Time { return callWebhook(r, r.webhook) })
		r.awaitWritten(commit)
		return took
	})
	r.reportCommits(began, took)
	return took
}

func (r *reconciler) reportCommits(began time.Time, took time.Duration) {
	all := r.lab.Cluster("a").Audit(r, began).By(lab.ExclaveUser).Where(func(q lab.Request) bool { return q.Resource != "leases" && q.Verb != "watch" })
	own := all.Where(func(q lab.Request) bool { return q.Namespace == namespace })
	r.ReportMetric(milliseconds(took), "commit-ms")
	r.ReportMetric(float64(len(own.Writes()))/rounds, "commit-writes")
	r.ReportMetric(float64(len(all)-len(own))/rounds, "commit-state-requests")
}

func callWebhook(t testing.TB, address string) time.Time {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address, nil)
	must.Succeed(t, err)
	request.Header.Set("X-Gitlab-Token", "bench")
	began := time.Now()
	response, err := http.DefaultClient.Do(request)
	must.Succeed(t, err)
	must.Succeed(t, response.Body.Close())
	return began
}

// drift is timed from the answer to an edit. The edit's own time is what one write costs there.
func (r *reconciler) drift() time.Duration {
	began, a := time.Now(), r.lab.Cluster("a")
	edits := make([]time.Duration, min(101, *apps-1))
	took := median(len(edits), func(i int) time.Duration {
		name := fmt.Sprint("app-", i+1)
		return r.until(name, "first", func() time.Time {
			sent := time.Now()
			_, err := a.Clientset.CoreV1().ConfigMaps(namespace).Patch(r.Context(), name, types.MergePatchType,
				[]byte(`{"data":{"value":"edited"}}`), metav1.PatchOptions{FieldManager: "kubectl-edit"})
			must.Succeed(r.B, err)
			edits[i] = time.Since(sent)
			return time.Now()
		})
	})
	r.ReportMetric(milliseconds(took), "drift-ms")
	r.ReportMetric(milliseconds(middle(edits)), "edit-ms")
	r.ReportMetric(float64(len(a.Audit(r, began).Where(func(q lab.Request) bool { return q.Namespace == namespace })))/float64(len(edits)), "drift-requests")
	return took
}

func (r *reconciler) reportMemory() float64 {
	proportional, resident := r.memory.stop()
	r.ReportMetric(proportional, "peak-MiB")
	r.ReportMetric(resident, "peak-summed-RSS-MiB")
	return proportional
}

func (r *reconciler) restart() {
	r.process.Signal(syscall.SIGTERM)
	r.process.Wait(r)
	began := time.Now()
	r.run()
	lab.Eventually(r, "each Lease to be renewed three times", func() error {
		if renewals := len(requests(r.B, r.lab, began).To("leases").Writes()); renewals < 4*len(r.lab.Clusters) {
			return fmt.Errorf("there have been %d renewals", renewals)
		}
		return nil
	})
	all := requests(r.B, r.lab, began).Where(func(q lab.Request) bool { return q.Resource != "leases" })
	r.ReportMetric(float64(len(all.Writes())), "restart-writes")
	r.ReportMetric(float64(len(all))/float64(len(r.lab.Clusters)), "restart-requests/cluster")
}

func median(count int, measure func(i int) time.Duration) time.Duration {
	times := make([]time.Duration, count)
	for i := range times {
		times[i] = measure(i)
	}
	return middle(times)
}

func middle(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
