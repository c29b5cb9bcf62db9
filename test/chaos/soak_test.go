package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/podtest"
)

// gauge is something that must not grow by more than a share of itself, plus a little.
type gauge struct {
	name string
	// metric is the process's own. Without one, the gateways count.
	metric        string
	unit          float64
	share, little float64
}

var gauges = []gauge{
	{"live heap, MiB", "go_gc_heap_live_bytes", 1 << 20, 0.1, 1},
	{"resident memory, MiB", "process_resident_memory_bytes", 1 << 20, 0.1, 2},
	{"goroutines", "go_goroutines", 1, 0.02, 4},
	{"open files", "process_open_fds", 1, 0, 2},
	{"connections to API servers", "", 1, 0, 1},
}

// sample holds a value for each gauge.
type sample []float64

// measure samples the spared processes, always in one state: at rest, under the
// first policy, and holding every Lease. What they run depends on all three.
func (w *world) measure(seed uint64) {
	if !w.repo.head().lendsWest {
		// The next sequence is then the one to lend west under faults.
		defer w.commitPolicy(seed, false)
		w.commitPolicy(seed, true)
	}
	for _, m := range w.everyone() {
		if !m.spared {
			m.running().Signal(syscall.SIGTERM)
			defer m.start()
			m.running().Wait(w)
		}
	}
	w.await("the spared processes to hold every Lease", func() (found faults.Violations) {
		for _, cluster := range clusters {
			if !w.holds(w.members[reconciler][0], cluster) || !w.holds(w.members[agent][0], cluster) {
				found.Add(recovers, "one is not held in %s", cluster)
			}
		}
		return found
	})
	w.members[agent][0].awaitRest()
	// The middle of a few leaves out a poll of Git.
	scrapes := map[role][]sample{}
	for range 7 {
		for of, members := range w.members {
			scrapes[of] = append(scrapes[of], members[0].sample())
		}
	}
	for _, of := range []role{reconciler, agent} {
		w.samples[of] = append(w.samples[of], middle(scrapes[of]))
		w.Logf("%s of %s: %.1f", time.Since(w.began).Round(time.Second), of, middle(scrapes[of]))
	}
}

func (w *world) commitPolicy(seed uint64, lendsWest bool) {
	pushed := w.repo.commit(rand.New(rand.NewPCG(seed, 1)), func(c *commit) { c.lendsWest = lendsWest })
	w.tell("for a sample: " + pushed)
	if violations := w.check(); len(violations) > 0 {
		w.Errorf("after seed %d, %s failed:\n%s", seed, pushed, violations)
	}
}

func (m *member) scrape() map[string]*dto.MetricFamily {
	response, err := (&http.Client{Timeout: time.Minute}).Get("http://" + m.metrics + "/metrics")
	podtest.Must(m.w, err)
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	podtest.Must(m.w, err)
	return families
}

// awaitRest returns once an agent's controllers have stopped ending their workers, which each does within 12 s of its
// last key. After a failed sync that takes 30 s more, and the median of the samples has to leave such a one out.
func (m *member) awaitRest() {
	const steady, ofOneController = 13 * time.Second, 7
	last, since := 0., time.Now()
	lab.Within(m.w, 3*time.Minute, m.name+" to come to rest", func() error {
		count := m.scrape()["go_goroutines"].GetMetric()[0].GetGauge().GetValue()
		if count <= last-ofOneController {
			since = time.Now()
		}
		last = count
		return podtest.Want(time.Since(since) >= steady, "its goroutines are still falling, and are at %.0f", count)
	})
}

// collected scrapes after two more collections, which the scrapes' own garbage brings about. The live heap
// is that of the last collection, which may have run in the midst of work, and a sync.Pool outlasts one.
func (m *member) collected() map[string]*dto.MetricFamily {
	collections := func(families map[string]*dto.MetricFamily) uint64 {
		return families["go_gc_duration_seconds"].GetMetric()[0].GetSummary().GetSampleCount()
	}
	families, deadline := m.scrape(), time.Now().Add(time.Minute)
	for enough := collections(families) + 2; collections(families) < enough; families = m.scrape() {
		if time.Now().After(deadline) {
			m.w.Fatalf("%s has not collected its garbage twice in a minute", m.name)
		}
	}
	return families
}

func (m *member) sample() sample {
	families, s := m.collected(), make(sample, len(gauges))
	for i, g := range gauges {
		if g.metric == "" {
			for _, gateway := range m.gateways {
				s[i] += float64(len(gateway.connections()))
			}
			continue
		}
		s[i] = families[g.metric].GetMetric()[0].GetGauge().GetValue() / g.unit
		if s[i] == 0 {
			m.w.Fatalf("%s gives no %s", m.name, g.metric)
		}
	}
	return s
}

func (w *world) checkFlatness() {
	for _, of := range []role{reconciler, agent} {
		if lives := w.members[of][0].lives; lives != 1 || len(w.samples[of]) < 4 {
			w.Errorf("the %s had %d lives and gave %d samples, which shows nothing", of, lives, len(w.samples[of]))
			continue
		}
		report, grown := compareWindows(w.samples[of])
		w.Logf("the %s, over %d samples:\n%s", of, len(w.samples[of]), report)
		if len(grown) > 0 {
			spared := w.members[of][0].running()
			spared.Signal(syscall.SIGQUIT)
			spared.Wait(w)
			w.Errorf("the %s has grown: %q; its log ends with its goroutines", of, grown)
		}
	}
}

// compareWindows sets the last quarter against the second. In the first, caches and pools are still filling.
func compareWindows(samples []sample) (report string, grown []string) {
	quarter := len(samples) / 4
	early, late := middle(samples[quarter:2*quarter]), middle(samples[len(samples)-quarter:])
	for i, g := range gauges {
		limit := early[i]*(1+g.share) + g.little
		report += fmt.Sprintf("%28s: %7.1f early, %7.1f late, at most %7.1f\n", g.name, early[i], late[i], limit)
		if late[i] > limit {
			grown = append(grown, g.name)
		}
	}
	return report, grown
}

// middle is the median of each gauge.
func middle(samples []sample) sample {
	medians := make(sample, len(gauges))
	for i := range medians {
		var values []float64
		for _, s := range samples {
			values = append(values, s[i])
		}
		slices.Sort(values)
		medians[i] = values[len(values)/2]
	}
	return medians
}

func TestASlowLeakIsNotFlat(t *testing.T) {
	for leaking, g := range gauges {
		var samples []sample
		for i := range 20 {
			s := sample{20, 80, 200, 20, 6}
			// Noise, one spike and a warm-up are no leak. One more at each sample is.
			for j := range s {
				s[j] += float64(i%2 + min(i, 3))
				if i == 18 {
					s[j] *= 2
				}
			}
			s[leaking] += float64(i) * max(1, s[leaking]*g.share/4)
			samples = append(samples, s)
		}
		if report, grown := compareWindows(samples); !slices.Equal(grown, []string{g.name}) {
			t.Errorf("with a leak of %s, %q grew:\n%s", g.name, grown, report)
		}
	}
}
