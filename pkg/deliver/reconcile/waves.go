package reconcile

import (
	"fmt"
	"regexp"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// holdsWaves is false of a cluster for which no later wave waits.
func holdsWaves(c *fleet.Cluster) bool {
	return c.Delivery != fleet.Pull && c.State != fleet.Lost && c.State != fleet.Retired
}

// ridesWaves is false of a cluster that waits for no wave.
func ridesWaves(c *fleet.Cluster) bool { return holdsWaves(c) && !c.Suspend }

// blocker returns the cluster of the lowest wave that keeps a revision from c, or nil.
// That is the last one of which passed has said false.
func blocker(f *fleet.Fleet, c *fleet.Cluster, passed func(*fleet.Cluster) bool) *fleet.Cluster {
	var lowest *fleet.Cluster
	for i := range f.Clusters {
		other := &f.Clusters[i]
		earlier := other.Wave < c.Wave && (lowest == nil || other.Wave < lowest.Wave)
		if earlier && ridesWaves(c) && holdsWaves(other) && !passed(other) {
			lowest = other
		}
	}
	return lowest
}

// passed reports whether a cluster lets a revision on to later waves.
func (s Standing) passed(revision string, needsHealth bool) bool {
	healthAwaited := s.Status.Reason == state.Progressing && s.Status.Written
	return s.Revision == revision && (s.Status.Reason == state.Ready || healthAwaited && !needsHealth)
}

// passedSuspended is passed, for a cluster that the revision suspends.
func (s Standing) passedSuspended(revision string) bool {
	return s.Status.Reason != "" && (s.unready == "" || s.review.revision == revision && !s.review.failing)
}

func waitingFor(other *fleet.Cluster, standing Standing, revision string) string {
	how := "has not taken it"
	suspended := fmt.Sprintf("was %s when it was suspended", standing.unready)
	switch reason := standing.Status.Reason; {
	case other.Suspend && standing.unready == "":
		how = "is suspended, and has not been read yet"
	case other.Suspend && reason == state.Unreachable:
		how = suspended + ", and cannot be reached; to go on without it, move it to a later wave"
	case other.Suspend && standing.review.revision != revision:
		how = suspended
	case other.Suspend && standing.review.err != nil:
		how = fmt.Sprintf("%s, and cannot be compared with this revision: %v", suspended, standing.review.err)
	case other.Suspend:
		how = suspended + ", and this revision still has what failed; fix or revert that, or move the cluster to a later wave"
	case reason.Failed() || reason != "" && standing.Revision == revision:
		how = "is " + string(reason)
	}
	return fmt.Sprintf("%s waits for wave %d: %s %s", Short(revision), other.Wave, other.Name, how)
}

var longDigest = regexp.MustCompile(`(sha\d+:[0-9a-f]{8})[0-9a-f]+$`)

// Short abbreviates a revision for people.
func Short(revision string) string { return longDigest.ReplaceAllString(revision, "$1") }
