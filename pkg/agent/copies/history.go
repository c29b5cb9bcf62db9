package copies

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// history is what a Copier remembers of a reflected object. Losing it costs a few more requests.
type history struct {
	// keptUntil is how long a PodGroup stays although its pods have finished.
	keptUntil time.Time
	report    report
	// started is the UID of a PodGroup at home whose controller needs no help to make its pods.
	started types.UID
	// firstSeen is when one that may need it came to light.
	firstSeen seen
	// pendingSince is when the host's scheduler was first seen not to have admitted it, and warnedAt when its pods were last told.
	pendingSince seen
	warnedAt     time.Time
	// holdup is what they were told.
	holdup string
}

// seen is a time that holds for one object of a name, and not for the next.
type seen struct {
	object types.UID
	at     time.Time
}

// or returns s if it is about the object, and otherwise the present.
func (s seen) or(object types.UID, now time.Time) seen {
	if s.object == object {
		return s
	}
	return seen{object, now}
}

type histories struct {
	mu    sync.Mutex
	byKey map[key]history
}

func (h *histories) get(k key) history {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byKey[k]
}

// change returns the history as it has become.
func (h *histories) change(k key, edit func(*history)) history {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byKey == nil {
		h.byKey = map[key]history{}
	}
	one := h.byKey[k]
	edit(&one)
	h.byKey[k] = one
	return one
}

func (h *histories) forget(k key) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.byKey, k)
}
