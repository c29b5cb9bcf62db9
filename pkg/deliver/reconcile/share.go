package reconcile

import (
	"bytes"
	"crypto/sha256"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
)

// fewClusters is how many one reconciler serves with ease. Up to that, none changes hands just to share the work.
const fewClusters = 20

// outranks orders the reconcilers, afresh for each cluster. A cluster moves only
// up that order, so each ends with an equal chance at it, and none moves back and forth.
func outranks(one, other, cluster string) bool {
	first, second := sha256.Sum256([]byte(one+" "+cluster)), sha256.Sum256([]byte(other+" "+cluster))
	return bytes.Compare(first[:], second[:]) > 0
}

// isMyShare reports whether to ask a healthy holder for a cluster. It must be at
// rest on the revision that this reconciler would give it, so that a move changes nothing there.
func (w *worker) isMyShare(v view, record state.Record, holder string) bool {
	return v.revision != nil && v.poll.Problem == "" && len(v.membership.members) > fewClusters &&
		record.Source == w.source() && record.Revision == v.revision.name && record.Renderer == state.Renderer &&
		record.Status.Written && !record.Settings.Suspend && outranks(w.identity, holder, w.Name)
}
