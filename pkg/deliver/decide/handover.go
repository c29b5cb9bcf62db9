package decide

import (
	"bytes"
	"crypto/sha256"
	"time"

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

// handover says whether the holder must stop, given what others have done to the stored head.
func handover(c Config, seen Observed) (stop Stop, stops bool) {
	successor := seen.Record.Successor
	switch requested := seen.News == state.Annotated && successor != ""; {
	case seen.News == state.Replaced:
		return Stop{StateReplaced}, true
	case requested && seen.Git.CutOff:
		return Stop{YieldForGit}, true
	case requested && !seen.Record.Status.CutOff && outranks(successor, c.Identity, c.Cluster):
		return Stop{YieldToShare}, true
	}
	return Stop{}, false
}

// Standby is a reconciler that finds a cluster's Lease held by another.
type Standby struct {
	Config
	Holder string
	Record state.Record
	Git    Git
	// Clusters is how many this reconciler may serve.
	Clusters int
	// SawCutOff is when the holder was first seen to be cut off from Git; zero if it is not.
	SawCutOff time.Time
}

// Move is what a reconciler on standby does.
type Move int

// The moves.
const (
	KeepWaiting Move = iota
	PollGit
	AskForLease
)

// Decide asks for the Lease if the cluster is this reconciler's share, or if its holder is cut
// off from Git and a poll since then shows that this reconciler is not. It returns the next SawCutOff.
func (s Standby) Decide(now time.Time) (move Move, sawCutOff time.Time) {
	switch {
	case s.Record.Successor != "" || s.Mode != Forever:
		return KeepWaiting, time.Time{}
	case !s.Record.Status.CutOff && s.isShare():
		return AskForLease, time.Time{}
	case !s.Record.Status.CutOff:
		return KeepWaiting, time.Time{}
	case s.SawCutOff.IsZero():
		return PollGit, now
	case s.Git.Began.After(s.SawCutOff) && !s.Git.CutOff:
		return AskForLease, s.SawCutOff
	}
	return KeepWaiting, s.SawCutOff
}

// isShare wants the cluster at rest on the revision that this reconciler would give it, so that a move changes nothing there.
func (s Standby) isShare() bool {
	r := s.Record
	return s.Git.Revision != "" && s.Git.Problem == "" && s.Clusters > fewClusters &&
		r.Source == s.Source && r.Revision == s.Git.Revision && r.Renderer == state.Renderer &&
		r.Status.Written && !r.Settings.Suspend && outranks(s.Identity, s.Holder, s.Cluster)
}
