package reconcile

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/live"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// inbox hands proposals to a sync. A new one interrupts the pass under way.
type inbox struct {
	// wake is signalled for a new proposal, and for any other reason to decide again.
	wake      chan struct{}
	mu        sync.Mutex
	proposal  *decide.Proposal
	interrupt context.CancelFunc
}

func newInbox() *inbox { return &inbox{wake: make(chan struct{}, 1)} }

func (in *inbox) put(p *decide.Proposal) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.proposal = p
	if in.interrupt != nil && (p.Built || p.Cluster.Suspend) {
		in.interrupt()
	}
	signal(in.wake)
}

// take returns the newest proposal, and a context that the next one ends.
func (in *inbox) take(ctx context.Context) (*decide.Proposal, context.Context, context.CancelFunc) {
	in.mu.Lock()
	defer in.mu.Unlock()
	ctx, in.interrupt = context.WithCancel(ctx)
	return in.proposal, ctx, in.interrupt
}

// propose renders each revision that Git has confirmed since the Lease was taken.
// One confirmed before that might be older than what the last holder stored.
func (w *worker) propose(ctx context.Context, since time.Time, in *inbox, capabilities *capabilityCheck) {
	var last *revision
	var lastRead map[string]*homeReading
	var needs map[string]live.Need
	retry := buildBackoff()
	stale, warned := false, ""
	for view, polled := w.shared.viewOfEachPoll(); view.confirmed.Before(since) && ctx.Err() == nil; view, polled = w.shared.viewOfEachPoll() {
		await(ctx, polled)
	}
	for waited := false; ctx.Err() == nil; {
		hasTurn := waited
		waited = false
		view, changed := w.shared.view()
		of := w.declared(view)
		if of == nil {
			await(ctx, changed)
			continue
		}
		if view.revision != last {
			last, stale, retry = view.revision, true, buildBackoff()
			needs = live.Needs(last.fleet, func(name string) bool { return name == w.Name })
			in.put(last.proposalFor(of))
		}
		read, complete := readings(needs, view)
		if of.Suspend || !complete || !stale && maps.Equal(read, lastRead) {
			await(ctx, changed)
			continue
		}
		if !hasTurn {
			// The turn goes to whatever is newest when it comes, since commits may come faster than the line moves.
			w.pacer.wait(ctx, nil)
			waited = true
			continue
		}
		w.Observer.Progress(w.Name, "building")
		p, timedOut, err := renderProposal(ctx, last, of, read)
		p.Warning = capabilities.warning(ctx, p)
		if p.Warning != "" && p.Warning != warned {
			w.log.Warn(p.Warning)
		}
		warned = p.Warning
		if ctx.Err() == nil && last.current.Err() == nil {
			in.put(p)
		}
		lastRead, stale = read, err != nil || timedOut
		if stale {
			// The fault may not be the commit's, so try again.
			failed := time.Now()
			last.pause(ctx, min(retry.Step(), longestPause(p)))
			last.repository.ForgetTimeouts(failed)
		}
	}
}

// longestPause lets an App come back soon after its registry does, however long that was away.
func longestPause(p *decide.Proposal) time.Duration {
	unreachable := func(app decide.ProposedApp) bool { return build.Unreachable(app.Failure) }
	if build.Unreachable(p.Failure) || slices.ContainsFunc(p.Apps, unreachable) {
		return time.Minute
	}
	return math.MaxInt64
}

// readings picks from the shared state what a render needs, once each home has answered or failed.
func readings(needs map[string]live.Need, v view) (map[string]*homeReading, bool) {
	read := map[string]*homeReading{}
	for name := range needs {
		read[name] = v.homes[name]
		if read[name] == nil || read[name].need != v.membership.homes[name].need {
			return nil, false
		}
	}
	return read, true
}

// renderProposal also reports whether a failure is a time limit, which a busy machine may be to blame for.
func renderProposal(ctx context.Context, from *revision, of *fleet.Cluster, read map[string]*homeReading) (p *decide.Proposal, timedOut bool, err error) {
	p = from.proposalFor(of)
	p.Built, p.Unread = true, map[string]error{}
	snapshot := render.Snapshot{}
	for name, reading := range read {
		if reading.err != nil {
			p.Unread[name] = reading.err
		} else {
			snapshot[name] = reading.snapshot
		}
	}
	rendered, err := from.render(ctx, of.Name, snapshot)
	if err != nil {
		// An error is never taken for a cluster with no Apps.
		p.Build = decide.Build{Failure: fmt.Sprintf("%s cannot be built: %v", phrase.Revision(from.name), err), Mentions: func(string) bool { return true }}
		for _, app := range from.fleet.AppsIn(of.Name) {
			p.Apps = append(p.Apps, decide.ProposedApp{Name: app.Name, Ref: app.Ref, Settings: app.AppSettings, Build: p.Build})
		}
		return p, false, err
	}
	built := func(objects []object.Object, problems fleet.Problems, mentions func(string) bool, lacksSource bool) decide.Build {
		if !problems.HasErrors() {
			return decide.Build{Objects: objects}
		}
		return decide.Build{Failure: fmt.Sprintf("%s does not build: %s", phrase.Revision(from.name), firstError(problems)), Mentions: mentions, LacksSource: lacksSource}
	}
	p.Build = refuseStandIns(built(rendered.Objects, rendered.Problems, rendered.Mentions, rendered.LacksSource))
	for _, app := range rendered.Apps {
		proposed := decide.ProposedApp{Name: app.Name, Ref: app.Ref, Settings: app.AppSettings, UnlikeRefs: app.UnlikeRefs, Build: built(app.Objects, app.Problems, app.Mentions, app.LacksSource)}
		proposed.Chart = from.chartOf(app)
		if proposed.Chart == nil {
			proposed.Build = refuseStandIns(proposed.Build)
		}
		p.Apps = append(p.Apps, proposed)
	}
	p.Partial = map[string]object.Partial{}
	for name, unread := range rendered.Unread {
		p.Partial[name] = unread.Partial
	}
	return p, rendered.TimedOut(), nil
}

func (r *revision) proposalFor(of *fleet.Cluster) *decide.Proposal {
	return &decide.Proposal{Revision: r.name, Signed: r.signed, Fleet: r.fleet, Cluster: of, Roster: r.rosterFor(of)}
}
