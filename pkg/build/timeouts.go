package build

import (
	"slices"
	"strings"
	"time"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// tookTooLong begins the one refusal that may be the machine's fault, and not the repository's.
const tookTooLong = "took longer than the time limit"

// TimedOut reports whether a step ran out of time, so that another try may succeed.
func TimedOut(problems fleet.Problems) bool {
	return slices.ContainsFunc(problems, func(p fleet.Problem) bool { return strings.Contains(p.Message, tookTooLong) })
}

// ForgetTimeouts makes the next render try again what had timed out by some time.
// Until then a timeout is kept, so that clusters which share a path wait for it once.
func (r *Repository) ForgetTimeouts(by time.Time) {
	r.paths.forget(by, func(built *builtPath) bool { return strings.Contains(built.failure, tookTooLong) })
	r.lent.forget(by, func(own *ownManifests) bool { return TimedOut(own.problems) })
}
