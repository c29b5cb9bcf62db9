package reconcile

import (
	"fmt"
	"regexp"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/state"
)

// ridesWaves is false of a cluster that neither waits for a wave nor holds one up.
func ridesWaves(c *fleet.Cluster) bool {
	return !c.Suspend && c.Delivery != fleet.Pull && c.State != fleet.Lost && c.State != fleet.Retired
}

// blocker returns the cluster of the lowest wave that keeps a revision from c, or nil.
// That is the last one of which passed has said false.
func blocker(f *fleet.Fleet, c *fleet.Cluster, passed func(name string) bool) *fleet.Cluster {
	var lowest *fleet.Cluster
	for i := range f.Clusters {
		other := &f.Clusters[i]
		earlier := other.Wave < c.Wave && (lowest == nil || other.Wave < lowest.Wave)
		if earlier && ridesWaves(c) && ridesWaves(other) && !passed(other.Name) {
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

func waitingFor(other *fleet.Cluster, standing Standing, revision string) string {
	how := "has not taken it"
	if reason := standing.Status.Reason; reason.Failed() || reason != "" && standing.Revision == revision {
		how = "is " + string(reason)
	}
	return fmt.Sprintf("%s waits for wave %d: %s %s", Short(revision), other.Wave, other.Name, how)
}

var longDigest = regexp.MustCompile(`(sha\d+:[0-9a-f]{8})[0-9a-f]+$`)

// Short abbreviates a revision for people.
func Short(revision string) string { return longDigest.ReplaceAllString(revision, "$1") }
