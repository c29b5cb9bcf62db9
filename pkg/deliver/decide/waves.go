package decide

import (
	"fmt"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// HoldsWaves is false of a cluster for which no later wave waits.
func HoldsWaves(c *fleet.Cluster) bool {
	return c.Delivery != fleet.Pull && c.State != fleet.Lost && c.State != fleet.Retired
}

// RidesWaves is false of a cluster that waits for no wave.
func RidesWaves(c *fleet.Cluster) bool { return HoldsWaves(c) && !c.Suspend }

// blocker returns the cluster of the lowest wave that keeps a revision from c, or nil.
func blocker(f *fleet.Fleet, c *fleet.Cluster, passed func(*fleet.Cluster) bool) *fleet.Cluster {
	var lowest *fleet.Cluster
	for i := range f.Clusters {
		other := &f.Clusters[i]
		earlier := other.Wave < c.Wave && (lowest == nil || other.Wave < lowest.Wave)
		if earlier && RidesWaves(c) && HoldsWaves(other) && !passed(other) {
			lowest = other
		}
	}
	return lowest
}

// passes reports whether a cluster of an earlier wave lets a revision on.
func (c Config) passes(other *fleet.Cluster, progress Progress, revision string) bool {
	switch {
	case c.SkipWaves:
		return true
	case other.Suspend:
		return progress.passedSuspended(revision)
	}
	return progress.Passed(revision, c.Mode != UntilWritten)
}

// Passed reports whether a cluster has done with a revision.
func (p Progress) Passed(revision string, needsHealth bool) bool {
	healthAwaited := p.Status.Reason == state.Progressing && p.Status.Written
	return p.Revision == revision && (p.Status.Reason == state.Ready || healthAwaited && !needsHealth)
}

// passedSuspended is Passed, for a cluster that the revision suspends.
func (p Progress) passedSuspended(revision string) bool {
	return p.Status.Reason != "" && (p.Unready == "" || p.Review.Revision == revision && !p.Review.Failing)
}

func waitingFor(other *fleet.Cluster, progress Progress, revision string) string {
	how := "has not taken it"
	suspended := fmt.Sprintf("was %s when it was suspended", progress.Unready)
	switch reason := progress.Status.Reason; {
	case other.Suspend && progress.Unready == "":
		how = "is suspended, and has not been read yet"
	case other.Suspend && reason == state.Unreachable:
		how = suspended + ", and cannot be reached; to go on without it, move it to a later wave"
	case other.Suspend && progress.Review.Revision != revision:
		how = suspended
	case other.Suspend && progress.Review.Err != nil:
		how = fmt.Sprintf("%s, and cannot be compared with this revision: %v", suspended, progress.Review.Err)
	case other.Suspend:
		how = suspended + ", and this revision still has what failed; fix or revert that, or move the cluster to a later wave"
	case reason.Failed() || reason != "" && progress.Revision == revision:
		how = "is " + string(reason)
	}
	return fmt.Sprintf("%s waits for wave %d: %s %s", phrase.Revision(revision), other.Wave, other.Name, how)
}
