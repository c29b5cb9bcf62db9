package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/live"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
)

// proposal is what a revision asks of one cluster.
type proposal struct {
	revision *revision
	cluster  *fleet.Cluster
	// rendered is false while only the fleet is known, which is enough to suspend.
	rendered bool
	objects  []object.Object
	// failure says why there are no objects.
	failure string
	// timedOut is true when that is a time limit, which a busy machine may be to blame for.
	timedOut bool
	// unread holds the homes that the render should have read and could not.
	unread map[string]error
}

// over returns the proposal's objects as they should replace those in force.
// The links of an unread home stay as they are, since its silence revokes nothing.
func (p *proposal) over(current []object.Object) []object.Object {
	if len(p.unread) == 0 {
		return p.objects
	}
	inForce, frozen := links.IDs(current), map[string]bool{}
	for _, link := range p.revision.fleet.Links {
		id := contract.LinkID(link.Home, link.Host)
		frozen[id] = p.unread[link.Home] != nil && inForce[id]
	}
	return links.Graft(p.objects, current, func(id string) bool { return frozen[id] })
}

func (p *proposal) caveat() string {
	for _, name := range slices.Sorted(maps.Keys(p.unread)) {
		return fmt.Sprintf("its links from %s stay as they are, because that home cannot be read: %v", name, p.unread[name])
	}
	return ""
}

// inbox hands proposals to a term. A new one interrupts the pass under way.
type inbox struct {
	arrived   chan struct{}
	mu        sync.Mutex
	proposal  *proposal
	interrupt context.CancelFunc
}

func (in *inbox) put(p *proposal) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.proposal = p; in.interrupt != nil && (p.rendered || p.cluster.Suspend) {
		in.interrupt()
	}
	signal(in.arrived)
}

// take returns the newest proposal, and a context that the next one ends.
func (in *inbox) take(ctx context.Context) (*proposal, context.Context, context.CancelFunc) {
	in.mu.Lock()
	defer in.mu.Unlock()
	ctx, in.interrupt = context.WithCancel(ctx)
	return in.proposal, ctx, in.interrupt
}

// propose renders each revision that Git has confirmed since the Lease was taken.
// One confirmed before that might be older than what the last holder stored.
func (w *worker) propose(ctx context.Context, since time.Time, in *inbox) {
	var last *revision
	var lastRead map[string]*homeReading
	var needs map[string]live.Need
	var retry backoff
	stale := false
	for ctx.Err() == nil {
		view, changed := w.board.look()
		of := w.declared(view)
		if of == nil || view.confirmed.Before(since) {
			await(ctx, changed)
			continue
		}
		if view.revision != last {
			last, stale, retry = view.revision, true, backoff{}
			needs = live.Needs(last.fleet, func(name string) bool { return name == w.Name })
			in.put(&proposal{revision: last, cluster: of})
		}
		read, complete := readings(needs, view)
		if of.Suspend || !complete || !stale && maps.Equal(read, lastRead) {
			await(ctx, changed)
			continue
		}
		w.Observer.Progress(w.Name, "building")
		p, err := renderProposal(ctx, last, of, read)
		if ctx.Err() == nil && last.current.Err() == nil {
			in.put(p)
		}
		lastRead, stale = read, err != nil || p.timedOut
		if stale {
			// The fault may not be the commit's, so try again.
			failed := time.Now()
			last.pause(ctx, retry.next())
			last.repository.ForgetTimeouts(failed)
		}
	}
}

// readings picks from the board what a render needs, once each home has answered or failed.
func readings(needs map[string]live.Need, v view) (map[string]*homeReading, bool) {
	read := map[string]*homeReading{}
	for name := range needs {
		if read[name] = v.homes[name]; read[name] == nil || read[name].need != v.membership.homes[name].need {
			return nil, false
		}
	}
	return read, true
}

func renderProposal(ctx context.Context, from *revision, of *fleet.Cluster, read map[string]*homeReading) (*proposal, error) {
	p := &proposal{revision: from, cluster: of, rendered: true, unread: map[string]error{}}
	snapshot := render.Snapshot{}
	for name, reading := range read {
		if reading.err != nil {
			p.unread[name] = reading.err
		} else {
			snapshot[name] = reading.snapshot
		}
	}
	objects, problems, err := from.render(ctx, of.Name, snapshot)
	switch {
	case err != nil:
		p.failure = fmt.Sprintf("%s cannot be built: %v", Short(from.name), err)
	case problems.HasErrors():
		p.failure = fmt.Sprintf("%s does not build: %s", Short(from.name), firstError(problems))
		p.timedOut = build.TimedOut(problems)
	default:
		p.objects = objects
	}
	return p, err
}
