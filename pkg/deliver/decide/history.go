package decide

import (
	"slices"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

const (
	mostReleases = 10
	// longestOutcome keeps the history of a thousand Apps small enough to store.
	longestOutcome = 200
)

// withRelease begins a new entry.
func withRelease(history []state.Release, release state.Release) []state.Release {
	release.Outcome = state.Progressing
	history = slices.Concat([]state.Release{release}, history[:min(len(history), mostReleases-1)])
	if len(history) > 1 && history[1].Outcome == state.Progressing {
		history[1].Outcome = state.Superseded
	}
	return history
}

// withOutcome notes how the newest release has gone. One that is settled and Ready stays so.
func withOutcome(history []state.Release, is reasonAndMessage, settled bool) []state.Release {
	switch {
	case len(history) == 0, history[0].Outcome == is.reason, history[0].Outcome == state.Ready && settled:
		return history
	case is.reason == state.Ready, is.reason == state.Unhealthy, is.reason == state.ApplyFailed, is.reason == state.PruneHeld, is.reason == state.RolledBack:
		history = slices.Clone(history)
		history[0].Outcome, history[0].Message = is.reason, phrase.Shorten(is.message, longestOutcome)
	}
	return history
}

// revertIsStuck is true when content that has been Ready before is failing now. What it
// reverts may be why an early step fails, so its later steps must wait no longer.
func revertIsStuck(history []state.Release, is state.Reason) bool {
	return is == state.Unhealthy && len(history) > 0 && history[0].Outcome != state.Ready &&
		slices.ContainsFunc(history[1:], func(r state.Release) bool { return r.Content == history[0].Content && r.Outcome == state.Ready })
}
