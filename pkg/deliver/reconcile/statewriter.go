package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// store is the part of state.Store that a stateWriter uses.
type store interface {
	Save(context.Context, state.Head, object.Inventory) error
	SaveHead(context.Context, state.Head, object.Inventory) error
	SaveFallback(ctx context.Context, head state.Head, inv object.Inventory, refusal string) error
	Sweep(context.Context) error
	Notice(state.Record) state.News
	Distrust([]state.Loss) bool
	Restore(state.PackedRoster)
}

// stateWriter saves a cluster's state: in its place, or in the fallback record while admission refuses that.
type stateWriter struct {
	store   store
	log     *slog.Logger
	lockout decide.Lockout
	retry   wait.Backoff
	// established is true once the cluster has held this fleet's state.
	established bool
	// objectsUnsaved is true when the inventory is not the one in the Secrets.
	objectsUnsaved bool
	// failed is true when the last save did not happen.
	failed bool
}

func saveBackoff() wait.Backoff { return backoff(250*time.Millisecond, 15*time.Second) }

// notice tells the store what its watches show.
func (w *stateWriter) notice(record state.Record, lostChunks []state.Loss) (_ state.Record, _ state.News, chunksLost bool) {
	return record, w.store.Notice(record), w.store.Distrust(lostChunks)
}

// noteChanges tries a refused save again at once if a commit has changed an object, which may have been the cause.
func (w *stateWriter) noteChanges(changes []apply.Change) {
	if slices.ContainsFunc(changes, func(c apply.Change) bool {
		return c.Action == apply.Created || c.Action == apply.Updated || c.Action == apply.Deleted
	}) {
		w.lockout.Changed, w.lockout.RetryAt, w.retry = time.Now(), time.Now(), saveBackoff()
	}
}

// save leaves alone a cluster that refuses its very first save, since that has no commit to revert.
func (w *stateWriter) save(ctx context.Context, save decide.Save) (err error) {
	defer func() { w.failed = err != nil }()
	w.objectsUnsaved = w.objectsUnsaved || save.Objects
	if save.Incomplete {
		return w.saveFallback(ctx, save)
	}
	w.store.Restore(save.Roster)
	if began := time.Now(); w.lockout.State == "" || w.lockout.RetryDue(began) {
		err := w.saveInPlace(ctx, save)
		if _, refused := errors.AsType[state.RefusedError](err); !refused || !w.established {
			return err
		}
		w.lockout.State = phrase.Shorten(err.Error(), state.LongestDetail)
		w.lockout.Tried, w.lockout.RetryAt = began, time.Now().Add(w.retry.Step())
	}
	return w.saveFallback(ctx, save)
}

func (w *stateWriter) saveInPlace(ctx context.Context, save decide.Save) error {
	write := w.store.SaveHead
	if w.objectsUnsaved {
		write = w.store.Save
	}
	if err := write(ctx, save.Head, save.Inventory); err != nil {
		return err
	}
	if w.lockout.State != "" {
		w.log.Info("the state can be stored again")
	}
	w.established, w.objectsUnsaved, w.lockout.State, w.retry = true, false, "", saveBackoff()
	return nil
}

func (w *stateWriter) saveFallback(ctx context.Context, save decide.Save) error {
	if status := &save.Head.Status; status.Reason != state.Refused {
		status.Reason, status.Message, status.Since = state.Refused, w.lockout.Message(), time.Now().UTC()
	}
	if err := w.store.SaveFallback(ctx, save.Head, save.Inventory, w.lockout.State); err != nil {
		return fmt.Errorf("%s; %w", w.lockout.State, err)
	}
	return nil
}

// saveLast spares the next holder from writing again what this one has written.
// evicted says that the state is about to be deleted with its namespace, and this process too.
func (w *stateWriter) saveLast(ctx context.Context, s *decide.State, evicted bool) error {
	switch {
	case evicted:
		w.lockout.State = "the namespace is being deleted; run `exclave install` once it has gone"
	case !s.Unsaved() && !w.failed:
		return nil
	}
	// A refused save is not tried again on the way out.
	w.lockout.RetryAt = time.Now().Add(time.Hour)
	return w.save(ctx, s.Snapshot())
}
