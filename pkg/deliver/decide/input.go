package decide

import (
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// Mode says when work on a cluster ends.
type Mode int

// The modes.
const (
	// Forever is a reconciler's.
	Forever Mode = iota
	// UntilHealthy is that of apply, and UntilWritten that of apply --wait=false.
	UntilHealthy
	UntilWritten
)

// Config is what stays the same while a Lease is held.
type Config struct {
	Fleet, Cluster string
	// Identity is this process's name in the Lease, and Began is when it took that.
	Identity string
	Began    time.Time
	Source   state.Source
	Mode     Mode
	// SkipWaves has the cluster wait for no other.
	SkipWaves bool
	// HealthTimeout is how long a manifest may be unhealthy before that is a failure.
	HealthTimeout time.Duration
}

// Proposal is what a revision asks of one cluster. It is never changed: a new one replaces it.
type Proposal struct {
	Revision string
	Fleet    *fleet.Fleet
	Cluster  *fleet.Cluster
	Roster   state.PackedRoster
	// Built is false while only the fleet is known, which is enough to suspend.
	Built   bool
	Objects []object.Object
	// Failure says why a build gave no objects.
	Failure string
	// Unread holds the homes that the render should have read and could not.
	Unread map[string]error
}

// Observed is the world as the caller sees it now.
type Observed struct {
	Git Git
	// Peer returns what is known of another cluster.
	Peer func(name string) Progress
	// Record is the stored head as its watch shows it, and News what that means.
	Record state.Record
	News   state.News
	// ChunksLost is true when somebody has deleted or altered the stored objects.
	ChunksLost bool
	Lockout    Lockout
	// Result is that of the last action; nil after a wake-up.
	Result Result
}

// Poll is the outcome of the last look at Git.
type Poll struct {
	Began time.Time
	// Problem says why the last good revision is not known to be the newest.
	Problem string
	// CutOff is true when Git could not be read, and false for a commit that does not validate.
	CutOff bool
}

// Git is the last poll, and the last good revision, if there has been one.
type Git struct {
	Poll
	Revision string
}

// failedSince reports whether a poll that began after some time found no usable revision.
func (g Git) failedSince(at time.Time) bool { return g.Began.After(at) && g.Problem != "" }

// Progress is how far a cluster has come, as far as one process knows.
type Progress struct {
	Revision string
	Status   state.Status
	// Unready outlasts a suspension, and Review says whether a revision keeps its cause.
	Unready state.Reason
	Review  Review
	// Final is true once apply has done all that it will with the cluster.
	Final bool
}
