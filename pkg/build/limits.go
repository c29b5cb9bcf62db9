package build

import (
	"cmp"
	"time"

	"github.com/exclave-dev/exclave/pkg/build/child"
)

// The default limits. A fleet loads in seconds, but the time of a kustomization
// that has to be built whole grows with the square of its size.
const (
	DefaultFleetTime    = 30 * time.Second
	DefaultManifestTime = 2 * time.Minute
	DefaultMemory       = 1 << 30
)

// Limits bounds the child processes.
type Limits struct {
	// Time is the longest that one step may take: the fleet, a kustomization, a
	// folder of files, a cluster's patches or an App.
	Time time.Duration
	// Memory is the most bytes that one child may hold.
	Memory int64
	// Parallel is the most children that build manifests at once. At 0 there is one, and it gives up
	// some speed to stay small, as suits a process that runs for ever.
	Parallel int
}

func (l Limits) withDefaults() Limits {
	l.Memory = cmp.Or(l.Memory, DefaultMemory)
	return l
}

func (l Limits) timeFor(r child.Request) time.Duration {
	if r.Fleet != "" {
		return cmp.Or(l.Time, DefaultFleetTime)
	}
	return cmp.Or(l.Time, DefaultManifestTime)
}
