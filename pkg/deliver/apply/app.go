package apply

import (
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// App says how the objects of one App are kept.
type App struct {
	Drift fleet.Drift
	Prune object.PruneMode
	// Checks judge the health of their kinds. With SkipHealth, whatever is written is healthy.
	Checks     []fleet.HealthCheck
	SkipHealth bool
	// Account, if set, makes every write, deletion and lookup.
	Account fleet.Account
	// Namespace, if set, is created when a write finds it missing. It joins no inventory.
	Namespace string
	// Paused objects are not written, repaired or pruned.
	Paused bool
	// Unordered turns sync waves and hook phases off, for a rollback.
	Unordered bool
}
