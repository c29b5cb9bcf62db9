package relay

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/exclave-dev/exclave/test/must"
)

// download reads at most rate bytes a second over a line, and returns the window that it ends with.
func download(all *windows, rate float64, roundTrip time.Duration) (size int, end func()) {
	now := time.Unix(1, 0)
	all.now = func() time.Time { return now }
	w, _ := all.open()
	_ = w.ReserveMemory(firstWindow, 0)
	size = firstWindow
	for range 100 {
		reached := min(rate, float64(size/2)/roundTrip.Seconds())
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
		"a long line":             {40 * mib, 50 * time.Millisecond, 8 * mib},
		"a long and fast line":    {1000 * mib, 200 * time.Millisecond, maxWindow},
		"a little over the first": {8 * mib, 50 * time.Millisecond, 2 * mib},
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

// delayed is one end of a line that holds each write for a while, and has no other limit.
type delayed struct {
	net.Conn
	held chan heldWrite
}

type heldWrite struct {
	data []byte
	due  time.Time
}

func delay(t *testing.T, conn net.Conn, by time.Duration) io.ReadWriteCloser {
	d := delayed{conn, make(chan heldWrite, 1<<12)}
	background(t, func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case write := <-d.held:
				time.Sleep(time.Until(write.due.Add(by)))
				_, _ = conn.Write(write.data)
			}
		}
	})
	return d
}

func (d delayed) Write(p []byte) (int, error) {
	d.held <- heldWrite{bytes.Clone(p), time.Now()}
	return len(p), nil
}

// The bubble's clock moves only while all wait, so this counts round trips.
func TestALongLineCarriesManyFirstWindowsInARoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const roundTrip, size = 50 * time.Millisecond, 128 * firstWindow
		near, far := net.Pipe()
		source := Targets{"zeros": func(context.Context, string) (io.ReadWriteCloser, error) { return zeros{}, nil }}
		log := slog.New(slog.DiscardHandler)
		reader, err := newSession(yamux.Client, delay(t, near, roundTrip/2), DefaultSilence)
		must.Succeed(t, err)
		writer, err := newSession(yamux.Server, delay(t, far, roundTrip/2), DefaultSilence)
		must.Succeed(t, err)
		background(t, func(ctx context.Context) { _ = reader.serve(ctx, nil, log) })
		background(t, func(ctx context.Context) { _ = writer.serve(ctx, source, log) })

		start := time.Now()
		conn, err := reader.open(t.Context(), "zeros", "")
		must.Succeed(t, err)
		defer conn.Close()
		_, err = io.CopyN(io.Discard, conn, size)
		must.Succeed(t, err)
		if trips := time.Since(start) / roundTrip; trips > 40 {
			t.Errorf("128 first windows took %d round trips", trips)
		}
	})
}

type zeros struct{ io.Writer }

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }
func (zeros) Close() error               { return nil }
