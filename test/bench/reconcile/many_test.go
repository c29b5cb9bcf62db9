package reconcile_test

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

var manyClusters = flag.Int("clusters", 2000, "the clusters of one reconciler")

// BenchmarkManyClusters follows one reconciler of 2,000 clusters, each of 20 objects of four
// kinds: through its first sync, rest, a commit that changes them all, and a restart.
func BenchmarkManyClusters(b *testing.B) { serveMany(b, *manyClusters, false) }

// BenchmarkSlowCluster is the same with 200, and one more commit while one of them is slow.
func BenchmarkSlowCluster(b *testing.B) { serveMany(b, 200, true) }

func serveMany(b *testing.B, clusters int, withASlowOne bool) {
	// The stand-ins share the cores with what is measured.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	// The rest is as long as the default interval, so it has one poll of Git.
	const rest, slowness = 30 * time.Second, 2 * time.Second
	f, n := startFleet(b, fleetOptions{clusters: clusters, apps: 5, selfReliant: true}), float64(clusters)
	commit := f.git.Commit(b, f.files())
	b.ReportMetric(0, "ns/op")
	report := func(value float64, unit string) {
		b.ReportMetric(value, unit)
		b.Logf("%s: %.2f", unit, value) // The whole run takes minutes.
	}
	defaults := []string{"--interval=30s", "--timeout=5m"}
	process, webhook := f.reconcile(defaults...)
	phase := func(name string, run func()) (took, spent time.Duration) {
		memory, before := samplePeak(b, process.PID(), time.Second/2), cpuTime(b, process.PID())
		took = timed(run)
		peak, _ := memory.stop()
		report(peak, name+"-peak-MiB")
		return took, cpuTime(b, process.PID()) - before
	}
	work := func(name string, run func()) {
		took, spent := phase(name, run)
		report(took.Seconds(), name+"-s")
		report(milliseconds(spent)/n, name+"-CPU-ms/cluster")
	}

	work("first-sync", func() { f.awaitWritten(commit) })
	watches := f.sum(func(s *standIn) int64 { return s.watches.Load() })
	time.Sleep(3 * time.Second) // The build child ends, and the last statuses are stored.
	sent := func(s *standIn) int64 { return s.requests.Load() }
	before := f.sum(sent)
	took, spent := phase("idle", func() { time.Sleep(rest) })
	report(spent.Seconds()/took.Seconds(), "idle-cores")
	report(float64(f.sum(sent)-before)/took.Seconds()/n, "idle-requests/s/cluster")
	report(float64(watches)/n, "watches/cluster")
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", process.PID()))
	must.Succeed(b, err)
	report(float64(len(descriptors)), "descriptors")

	var usual time.Duration
	work("commit", func() { usual = f.commitToAll("usual", webhook, 0) })
	if withASlowOne {
		report(f.commitToAll("beside", webhook, slowness).Seconds()/usual.Seconds(), "x-with-a-slow-one")
	}
	report(f.longestRenewalGap().Seconds(), "longest-renewal-gap-s")
	f.checkLog(process)

	process.Signal(syscall.SIGTERM)
	process.Wait(b)
	f.await("the watches to end", func(s *standIn) bool { return s.watches.Load() == 0 })
	process, _ = f.reconcile(defaults...)
	work("restart", func() {
		f.await("the watches to be back", func(s *standIn) bool { return s.watches.Load() >= watches/int64(n) })
	})
	f.checkLog(process)
}

// TestReconcilersShare starts a second reconciler when the first holds every Lease.
func TestReconcilersShare(t *testing.T) {
	f := startFleet(t, fleetOptions{clusters: 30, apps: 1})
	commit := f.git.Commit(t, f.files())
	first, _ := f.reconcile("--lease-duration=5s")
	f.awaitWritten(commit)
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
