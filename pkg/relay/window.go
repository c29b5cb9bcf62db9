package relay

import (
	"errors"
	"sync"
	"time"

	"github.com/libp2p/go-yamux/v5"
)

// A connection's window bounds what it has in flight, and so what a slow reader costs.
// It doubles while it is what holds the connection back, as on a long line.
const (
	firstWindow = 1 << 20
	maxWindow   = 16 << 20
	// maxGrowth bounds what the windows of one stream have grown by, together.
	maxGrowth = 256 << 20
)

var errWideEnough = errors.New("the window stays as it is")

// windows decides which of a stream's connections may widen their windows.
type windows struct {
	now func() time.Time

	mu sync.Mutex
	// roundTrip is the shortest that was seen, which is the line's own, with no queue. It is zero until then.
	roundTrip time.Duration
	growth    int
}

func (all *windows) observe(roundTrip time.Duration) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.roundTrip == 0 || roundTrip < all.roundTrip {
		all.roundTrip = roundTrip
	}
}

func (all *windows) open() (yamux.MemoryManager, error) { return &window{all: all}, nil }

// window is one connection's part. Its stream's lock guards it.
type window struct {
	all     *windows
	askedAt time.Time
	growth  int
}

// ReserveMemory is called once when the connection opens, and then when half of its window has been
// read and yamux would double it. yamux alone goes on until eight round trips' worth is in flight.
// That only fills the line's queue, where every other connection waits behind it.
func (w *window) ReserveMemory(size int, _ uint8) error {
	all := w.all
	all.mu.Lock()
	defer all.mu.Unlock()
	last := w.askedAt
	w.askedAt = all.now()
	if last.IsZero() {
		return nil
	}
	// yamux gives room back half a window at a time, so a half that is the limit takes about one round trip.
	if w.askedAt.Sub(last) >= all.roundTrip*3/2 || all.growth+size > maxGrowth {
		return errWideEnough
	}
	w.growth += size
	all.growth += size
	return nil
}

// ReleaseMemory is never called: a window does not shrink.
func (*window) ReleaseMemory(int) {}

// Done is called when the connection has ended, and may be called again.
func (w *window) Done() {
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	w.all.growth -= w.growth
	w.growth = 0
}
