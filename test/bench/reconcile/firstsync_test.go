package reconcile_test

import (
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/lab"
)

// BenchmarkFirstSync puts 1,000 objects in each of four empty clusters.
func BenchmarkFirstSync(b *testing.B) {
	measure := func(b *testing.B, name string, w workload, prepare func(*testing.B, *lab.Lab) func(), report func(*testing.B, time.Duration)) (took time.Duration) {
		b.Run(name, func(b *testing.B) {
			l := w.start(b)
			run, began := prepare(b, l), time.Now()
			took = timed(run)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took.Seconds(), "s")
			b.ReportMetric(float64(len(requests(b, l, began))), "requests")
			report(b, took)
		})
		return took
	}
	alone := func(*testing.B, time.Duration) {}
	floor := measure(b, "floor", fourClusters(false), fourClusters(false).floor, alone)
	eachForm(b, func(b *testing.B, w workload) {
		dir := w.write(b)
		kubectl := measure(b, "kubectl", w, func(b *testing.B, l *lab.Lab) func() {
			return func() { w.kubectl(b, l, dir, w.clusters...) }
		}, alone)
		measure(b, "exclave", w, func(b *testing.B, l *lab.Lab) func() {
			return func() { l.Exclave(b, "apply", dir, "--wait=false").OK(b) }
		}, func(b *testing.B, took time.Duration) {
			b.ReportMetric(kubectl.Seconds()/took.Seconds(), "x-faster-than-kubectl")
			if floor > 0 {
				b.ReportMetric(took.Seconds()/floor.Seconds(), "x-floor")
			}
		})
	})
}
