package relay

import (
	"testing"
	"time"
)

// download reads at most rate bytes a second over a line, and returns the window that it ends with.
func download(all *windows, rate float64, roundTrip time.Duration) (size int, end func()) {
	now := time.Unix(1, 0)
	all.now = func() time.Time { return now }
	w, _ := all.open()
	_ = w.ReserveMemory(firstWindow, 0)
	size = firstWindow
	for range 100 {
		reached := min(rate, float64(size)/roundTrip.Seconds())
		now = now.Add(time.Duration(float64(size/2) / reached * float64(time.Second)))
		if size < maxWindow && w.ReserveMemory(size, 0) == nil {
			size *= 2
		}
	}
	return size, w.Done
}

func TestAWindowGrowsOnlyWhileItHoldsItsConnectionBack(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		rate      float64
		roundTrip time.Duration
		want      int
	}{
		"a short line":            {100 * mib, time.Millisecond, firstWindow},
		"a long and slow line":    {1 * mib, 50 * time.Millisecond, firstWindow},
		"a long line":             {70 * mib, 50 * time.Millisecond, 8 * mib},
		"a long and fast line":    {1000 * mib, 200 * time.Millisecond, maxWindow},
		"a little over the first": {12 * mib, 50 * time.Millisecond, 2 * mib},
	} {
		var all windows
		all.observe(c.roundTrip)
		all.observe(20 * c.roundTrip) // A ping that waited behind data.
		if got, _ := download(&all, c.rate, c.roundTrip); got != c.want {
			t.Errorf("%s: the window is %d, want %d", name, got, c.want)
		}
	}
}

func TestAStreamsWindowsShareOneBound(t *testing.T) {
	const rate, roundTrip = 1 << 30, time.Second
	var all windows
	all.observe(roundTrip)
	_, endFirst := download(&all, rate, roundTrip)
	grown := maxWindow - firstWindow
	for range 40 {
		size, _ := download(&all, rate, roundTrip)
		grown += size - firstWindow
	}
	if grown != maxGrowth {
		t.Errorf("the windows grew by %d, want %d", grown, maxGrowth)
	}
	endFirst()
	endFirst()
	for _, want := range []int{maxWindow, firstWindow} {
		if got, _ := download(&all, rate, roundTrip); got != want {
			t.Errorf("after one connection ended, a window is %d, want %d", got, want)
		}
	}
}
