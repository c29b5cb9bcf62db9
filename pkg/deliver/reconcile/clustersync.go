package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/object"
)

var (
	// errStateReplaced means that somebody else has written the state, so it must be read again.
	errStateReplaced = errors.New("the stored state was changed from outside")
	// errYielded ends the work of a holder that another has asked for the Lease.
	errYielded = errors.New("gave way to a reconciler")
	errToShare = fmt.Errorf("%w to share the work", errYielded)
	// errDone is how apply's work on a cluster ends well.
	errDone = errors.New("done")
)

// cluster is the live cluster, apart from Exclave's own state in it.
type cluster interface {
	Screen(context.Context, decide.Screen) decide.Screened
	// Converge makes a pass, which ends early if pass does. checkpoint stores applied hashes in the middle of one.
	Converge(ctx, pass context.Context, action decide.Converge, checkpoint func(context.Context, object.Hashes) error) decide.Converged
	Pause()
	// Changed signals that a watch saw something.
	Changed() <-chan struct{}
}

// clusterSync syncs one cluster while this process holds its Lease. It decides nothing itself.
type clusterSync struct {
	state   decide.State
	cluster cluster
	writer  *stateWriter
	inbox   *inbox
	tasks   *tasks
	shared  *sharedState
	pacer   *pacer
	// watched returns the stored head as its watch shows it, and the chunks that were lost since the last call.
	watched func() (record state.Record, lostChunks []state.Loss)
	// headChanged signals that the watch has shown a head.
	headChanged <-chan struct{}
	observer    Observer
	log         *slog.Logger
}

// run returns when ctx ends, or with the reason to stop.
func (s *clusterSync) run(ctx context.Context) error {
	defer s.cluster.Pause()
	defer s.tasks.running.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()
	for ctx.Err() == nil {
		_, gitChanged := s.shared.view()
		version := s.shared.version()
		decision, err := s.step(ctx)
		if err != nil {
			return err
		}
		s.shared.notify(s.inbox.wake, version, decision.Awaits...)
		var due <-chan time.Time
		if !decision.Wake.IsZero() {
			due = time.After(time.Until(decision.Wake))
		}
		select {
		case <-ctx.Done():
		case <-gitChanged:
		case <-s.inbox.wake:
		case <-s.headChanged:
		case <-due:
		case <-s.cluster.Changed():
			continue
		}
		// Drift is one cluster's, so its repair does not wait behind what wakes them all.
		s.pacer.wait(ctx, s.cluster.Changed())
	}
	return ctx.Err()
}

// step decides and acts until there is nothing new to decide on.
func (s *clusterSync) step(ctx context.Context) (decide.Decision, error) {
	proposal, pass, endPass := s.inbox.take(ctx)
	defer endPass()
	observed := decide.Observed{Finished: s.tasks.take()}
	observed.Record, observed.News, observed.ChunksLost = s.writer.notice(s.watched())
	for {
		view, _ := s.shared.view()
		observed.Git, observed.RolledBack = view.git(), view.rolledBack
		observed.Peer, observed.Lockout = s.shared.progress, s.writer.lockout
		decision := decide.Decide(s.state, proposal, observed, time.Now())
		s.state, observed = decision.State, decide.Observed{}
		for _, action := range decision.Actions {
			result, err := s.do(ctx, pass, action)
			if err != nil {
				return decision, err
			}
			observed.Result = result
		}
		if observed.Result == nil {
			return decision, nil
		}
	}
}

func (s *clusterSync) do(ctx, pass context.Context, action decide.Action) (decide.Result, error) {
	switch action := action.(type) {
	case decide.Screen:
		return s.cluster.Screen(ctx, action), nil
	case decide.Converge:
		return s.converge(ctx, pass, action), nil
	case decide.Save:
		return decide.Saved{}, s.writer.save(ctx, action)
	case decide.Render:
		s.tasks.render(ctx, action.Request)
	case decide.Retire:
		s.tasks.retire(ctx, action.Retirement)
	case decide.Pause:
		s.cluster.Pause()
	case decide.DeleteOldChunks:
		if err := s.writer.store.Sweep(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("old state stays for now", "error", err)
		}
	case decide.Took:
		s.log.Info("taking a revision", "revision", action.Revision, "objects", action.Objects)
	case decide.Publish:
		if s.shared.publish(s.state.Cluster, action.Progress, s.state.Begun()) {
			s.observer.Progress(s.state.Cluster, action.Doing())
		}
	case decide.Announce:
		s.observer.Event(action.Event)
	case decide.Stop:
		return nil, stopError(action.Cause)
	}
	return nil, nil
}

func (s *clusterSync) converge(ctx, pass context.Context, action decide.Converge) decide.Converged {
	snapshot := s.state.Snapshot()
	result := s.cluster.Converge(ctx, pass, action, func(ctx context.Context, hashes object.Hashes) error {
		snapshot.Inventory = snapshot.Inventory.WithHashes(hashes)
		return s.writer.save(ctx, snapshot)
	})
	if len(result.Changes) > 0 {
		s.writer.noteChanges(result.Changes)
		s.observer.Changed(s.state.Cluster, result.Changes)
	}
	return result
}

func stopError(cause decide.StopCause) error {
	switch cause {
	case decide.StateReplaced:
		return errStateReplaced
	case decide.YieldForGit:
		return fmt.Errorf("%w that reaches Git", errYielded)
	case decide.YieldToShare:
		return errToShare
	default:
		return errDone
	}
}
