package lease

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// guard watches the election's calls to its lock, to learn when it was last
// safe to write, and when to give up.
type guard struct {
	resourcelock.Interface
	options Options
	end     context.CancelCauseFunc
	// endsOnRefusal gives up as soon as admission is in the way, for a caller that has another lock to try.
	endsOnRefusal bool

	// Only the election's goroutine uses these.
	answered time.Time
	seen     *resourcelock.LeaderElectionRecord
	seenAt   time.Time
	// written is the renewal's time in the last record that was written, as an API server stores it.
	written time.Time
	// refusal is the error with which admission ended the election.
	refusal error

	mu      sync.Mutex
	renewed time.Time
	lost    bool
}

// allowed fails for good once another could have taken the Lease.
func (g *guard) allowed() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.renewed.IsZero() && time.Since(g.renewed) > g.options.Duration*9/10 {
		g.lost = true
	}
	if g.lost {
		g.end(ErrLost)
		return ErrLost
	}
	return nil
}

func (g *guard) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if err := g.allowed(); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, g.options.Duration/2)
	defer cancel()
	record, raw, err := g.Interface.Get(ctx)
	if apierrors.IsNotFound(err) {
		// Whether the namespace is there too shows when the Lease is created.
		g.endOnFatal(nil)
		if g.mayStillBeHeld() {
			return nil, nil, errors.New("the Lease was deleted under its holder")
		}
		return record, raw, err
	}
	g.endOnFatal(err)
	if err == nil {
		g.observe(record)
		// The election sees a renewal by these bytes, which have whole seconds. Missing
		// one, it would take a short Lease while its holder still thought itself safe.
		raw = record.RenewTime.AppendFormat(raw, time.RFC3339Nano)
	}
	return record, raw, err
}

// mayStillBeHeld reports whether another process may not have noticed yet that its Lease has gone.
func (g *guard) mayStillBeHeld() bool {
	return g.seen != nil && g.seen.HolderIdentity != "" && g.seen.HolderIdentity != g.options.Identity && time.Since(g.seenAt) < g.options.Duration
}

func (g *guard) observe(record *resourcelock.LeaderElectionRecord) {
	before := g.seen
	g.seen, g.seenAt = record, time.Now()
	holder := record.HolderIdentity
	// An earlier renewal of this process's own comes from a restored etcd, of which the holder's memory is no longer true.
	if holder == g.options.Identity && !record.RenewTime.Time.Before(g.written) {
		return
	}
	g.mu.Lock()
	g.lost = g.lost || !g.renewed.IsZero()
	g.mu.Unlock()
	switch {
	case holder == "", holder == g.options.Identity:
	case g.options.Impatient && before != nil && before.HolderIdentity == holder && !before.RenewTime.Equal(&record.RenewTime):
		g.end(fmt.Errorf("%w: %s is renewing its Lease; push to Git instead, or stop that process first", ErrHeld, holder))
	case g.options.Standby != nil:
		g.options.Standby(holder)
	}
}

func (g *guard) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return g.write(ctx, record, g.Interface.Create)
}

func (g *guard) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return g.write(ctx, record, g.Interface.Update)
}

func (g *guard) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	// This also keeps the election from releasing a Lease that is now another's.
	if err := g.allowed(); err != nil {
		return err
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, g.options.Duration/2)
	defer cancel()
	err := send(ctx, record)
	if g.endsOnRefusal && record.HolderIdentity != "" {
		g.endOnRefusal(ctx, err)
	}
	g.endOnFatal(err)
	if err == nil {
		g.written = record.RenewTime.Truncate(time.Microsecond)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.renewed, g.lost = began, g.lost || record.HolderIdentity == ""
	}
	return err
}

func (g *guard) endOnRefusal(ctx context.Context, err error) {
	switch {
	case kube.RefusedByAdmission(err):
		g.refusal = fmt.Errorf("keep the Lease: %w", err)
		g.end(g.refusal)
	case errors.Is(err, context.DeadlineExceeded):
		// A read that is answered rules out the network.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.options.Duration/5)
		defer cancel()
		if _, _, err := g.Interface.Get(ctx); err == nil || apierrors.IsNotFound(err) {
			g.end(errSlow)
		}
	}
}

// endOnFatal ends the election on an error that waiting will not fix. The election
// alone would go on trying, with credentials that may since have rotated.
func (g *guard) endOnFatal(err error) {
	switch {
	case err == nil || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		g.answered = time.Now()
	case apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || time.Since(g.answered) > g.options.Duration*2/3:
		g.end(fmt.Errorf("keep the Lease: %w", err))
	}
}
