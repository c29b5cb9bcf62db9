package reconcile_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/must"
)

// often is how often a small process is sampled. Reading the sizes of a large one takes tens of milliseconds.
const often = 50 * time.Millisecond

// peakMemory samples a process and its children together. The proportional
// size counts the binary that they share once, as a pod's limit does; summed
// resident sizes count it for each.
type peakMemory struct {
	cancel                 context.CancelFunc
	sampling               sync.WaitGroup
	proportional, resident float64
}

func samplePeak(b *testing.B, pid int, interval time.Duration) *peakMemory {
	ctx, cancel := context.WithCancel(b.Context())
	m := &peakMemory{cancel: cancel}
	b.Cleanup(m.sampling.Wait)
	m.sampling.Go(func() {
		for tick := time.Tick(interval); ctx.Err() == nil; <-tick {
			proportional, resident := familyMemory(pid)
			m.proportional, m.resident = max(m.proportional, proportional), max(m.resident, resident)
		}
	})
	return m
}

// stop returns the peaks in MiB.
func (m *peakMemory) stop() (proportional, resident float64) {
	m.cancel()
	m.sampling.Wait()
	return m.proportional, m.resident
}

var sizes = regexp.MustCompile(`(?s)Rss:\s+(\d+).*?Pss:\s+(\d+)`)

func familyMemory(pid int) (proportional, resident float64) {
	family := []string{strconv.Itoa(pid)}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		family = append(family, strings.Fields(string(children))...)
	}
	for _, member := range family {
		// A child may have ended since it was listed.
		rollup, _ := os.ReadFile("/proc/" + member + "/smaps_rollup")
		if found := sizes.FindStringSubmatch(string(rollup)); found != nil {
			rss, _ := strconv.ParseFloat(found[1], 64)
			pss, _ := strconv.ParseFloat(found[2], 64)
			proportional, resident = proportional+pss/1024, resident+rss/1024
		}
	}
	return proportional, resident
}

// cpuTime is what a process, and the children that it has waited for, have used so far.
func cpuTime(t testing.TB, pid int) (total time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	must.Succeed(t, err)
	for _, field := range strings.Fields(string(stat))[13:17] {
		ticks, err := strconv.Atoi(field)
		must.Succeed(t, err)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}
