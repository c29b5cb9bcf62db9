package reconcile_test

import (
	"flag"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

var manyClusters = flag.Int("clusters", 200, "the clusters of one reconciler")

// BenchmarkManyClusters grows a fleet from ten clusters to 200, each of 20 objects of four kinds.
func BenchmarkManyClusters(b *testing.B) {
	const few, rest = 10, 9 * time.Second
	f, n := startFleet(b, *manyClusters, 5), float64(*manyClusters)
	commit := f.git.Commit(b, workload{clusters: f.clusters[:few], apps: f.apps}.files())
	process, webhook := f.reconcile()
	f.awaitWritten(commit, few)
	time.Sleep(2 * time.Second) // The build child ends.
	_, before := familyMemory(process.PID())

	commit = f.git.Commit(b, f.files())
	callWebhook(b, webhook)
	f.awaitWritten(commit, len(f.clusters))
	time.Sleep(2 * time.Second)
	began, spent := time.Now(), cpuTime(b, process.PID())
	time.Sleep(rest)
	spent = cpuTime(b, process.PID()) - spent
	_, after := familyMemory(process.PID())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(after, "idle-MiB")
	b.ReportMetric((after-before)/(n-few), "idle-MiB/cluster")
	b.ReportMetric(milliseconds(spent)/rest.Seconds()/n, "idle-CPU-ms/s/cluster")
	b.ReportMetric(float64(len(requests(b, f.lab, began)))/rest.Seconds()/n, "idle-requests/s/cluster")

	// The two kinds of round alternate, so that a busy moment slows both alike.
	const rounds, delay = 3, 2 * time.Second
	var usual, beside []time.Duration
	spent = cpuTime(b, process.PID())
	for i := range rounds {
		usual = append(usual, f.commitToAll(fmt.Sprint("usual-", i), webhook, 0))
		beside = append(beside, f.commitToAll(fmt.Sprint("beside-", i), webhook, delay))
	}
	b.ReportMetric(milliseconds(cpuTime(b, process.PID())-spent)/(2*rounds)/n, "commit-CPU-ms/cluster")
	b.ReportMetric(middle(usual).Seconds(), "commit-s")
	b.ReportMetric(middle(beside).Seconds()/middle(usual).Seconds(), "x-with-a-slow-one")
}

// TestReconcilersShare starts a second reconciler when the first holds every Lease.
func TestReconcilersShare(t *testing.T) {
	f := startFleet(t, 30, 1)
	commit := f.git.Commit(t, f.files())
	first, _ := f.reconcile("--lease-duration=5s")
	f.awaitWritten(commit, len(f.clusters))
	began := time.Now()
	second, _ := f.reconcile("--lease-duration=5s")
	lab.Eventually(t, "each to hold a share, and none to move", func() error {
		leases, err := f.lab.Clusters[0].Clientset.CoordinationV1().Leases("").List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=exclave-reconciler"})
		must.Succeed(t, err)
		held := map[*lab.Process]int{}
		for _, lease := range leases.Items {
			for _, p := range []*lab.Process{first, second} {
				if strings.Contains(*lease.Spec.HolderIdentity, fmt.Sprintf("_%d_", p.PID())) && time.Since(lease.Spec.AcquireTime.Time) > 6*time.Second {
					held[p]++
				}
			}
		}
		// By chance, one has fewer than three about once in a million runs.
		if held[first]+held[second] < len(f.clusters) || min(held[first], held[second]) < 3 {
			return fmt.Errorf("the first has kept %d for a while, and the second %d", held[first], held[second])
		}
		return nil
	})
	if writes := requests(t, f.lab, began).Writes().Where(func(q lab.Request) bool { return strings.HasPrefix(q.Namespace, "apps-") }); len(writes) > 0 {
		t.Errorf("handing clusters over wrote to their objects: %s", writes)
	}
}

// fleet is many stand-in clusters before one API server.
type fleet struct {
	testing.TB
	workload
	lab        *lab.Lab
	git        *gitserver.Server
	kubeconfig string
	standIns   []*standIn
}

func startFleet(t testing.TB, clusters, apps int) *fleet {
	f := &fleet{TB: t, workload: workload{apps: apps}, git: gitserver.Start(t, gitserver.Options{})}
	for i := range clusters {
		f.clusters = append(f.clusters, fmt.Sprint("site-", i))
	}
	f.lab = lab.Start(t, lab.Options{Clusters: lab.Named("all")})
	f.kubeconfig, f.standIns = startStandIns(t, f.lab.Clusters[0], f.clusters)
	return f
}

func (f *fleet) reconcile(flags ...string) (*lab.Process, string) {
	return startReconcile(f, f.lab, f.git, append(flags, "--kubeconfig", f.kubeconfig)...)
}

func (f *fleet) awaitWritten(commit string, clusters int) {
	lab.Eventually(f, "the clusters to hold "+commit, func() error {
		heads, err := f.lab.Clusters[0].Clientset.CoreV1().ConfigMaps("").List(f.Context(), metav1.ListOptions{FieldSelector: "metadata.name=exclave-state"})
		must.Succeed(f, err)
		done := 0
		for _, head := range heads.Items {
			if written(&head, commit) {
				done++
			}
		}
		if done < clusters {
			return fmt.Errorf("%d of %d do", done, clusters)
		}
		return nil
	})
}

// commitToAll changes an object in every cluster while the first is slow, and times the others.
func (f *fleet) commitToAll(value, webhook string, delay time.Duration) (took time.Duration) {
	files := gitserver.Files{}
	for _, name := range f.clusters {
		maps.Copy(files, appFile(name, 0, value))
	}
	commit := f.git.Commit(f, files)
	events, err := f.lab.Clusters[0].Clientset.CoreV1().ConfigMaps("").Watch(f.Context(),
		metav1.ListOptions{FieldSelector: "metadata.name=app-0", ResourceVersion: "0", TimeoutSeconds: new(int64(120))})
	must.Succeed(f, err)
	defer events.Stop()
	f.standIns[0].delay.Store(int64(delay))
	began, changed := callWebhook(f, webhook), map[string]bool{}
	for event := range events.ResultChan() {
		if object, ok := event.Object.(*corev1.ConfigMap); ok && object.Data["value"] == value && object.Namespace != f.standIns[0].apps {
			changed[object.Namespace] = true
		}
		if took = time.Since(began); len(changed) == len(f.clusters)-1 {
			f.standIns[0].delay.Store(0)
			f.awaitWritten(commit, len(f.clusters))
			return took
		}
	}
	f.Fatalf("only %d clusters got %s", len(changed), value)
	return 0
}
