package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

const (
	firstSaveRetry, longestSaveRetry = 250 * time.Millisecond, 15 * time.Second
	// admissionLag is how long an API server may go on enforcing what has been deleted or changed.
	admissionLag = 7 * time.Second
)

// errIncomplete holds back a holder that found only the fallback record of a revision.
var errIncomplete = errors.New("the objects of its revision could not be stored")

// lockout is admission refusing Exclave's own writes. Work goes on meanwhile, from memory.
type lockout struct {
	// state and lease say why each cannot be written; empty when it can.
	state, lease string
	// tried is when the last refused save began.
	tried, retryAt time.Time
	delay          time.Duration
	// changed is when a commit last changed an object, which may have been the cause.
	changed time.Time
}

func (l *lockout) cause() string {
	if l.state != "" {
		return l.state
	}
	return l.lease
}

func (l *lockout) refused(err error, tried, now time.Time) {
	l.delay = min(max(2*l.delay, firstSaveRetry), longestSaveRetry)
	l.state, l.tried, l.retryAt = phrase.Shorten(err.Error(), state.LongestDetail), tried, now.Add(l.delay)
}

func (l *lockout) noteChange(now time.Time) { l.changed, l.delay, l.retryAt = now, 0, now }

func (l *lockout) retryDue(now time.Time) bool { return l.state != "" && !now.Before(l.retryAt) }

// lasts reports whether the lockout has outlasted the last change, so that waiting will not end it.
func (l *lockout) lasts(now time.Time) bool {
	if l.state != "" {
		return l.tried.After(l.changed.Add(admissionLag))
	}
	return l.lease != "" && !now.Before(l.changed.Add(admissionLag))
}

func (l *lockout) message() string {
	return fmt.Sprintf("Exclave's own writes to %s are refused: %s", contract.Namespace, l.cause())
}

// memory is a cluster's state as this process last held it. It outlasts the
// Lease, because deleting Exclave's namespace takes that and the stored state together.
type memory struct {
	head      state.Head
	inventory object.Inventory
	roster    state.PackedRoster
}

// recallState takes the state from memory, if the cluster has lost some of it.
func (t *term) recallState(record state.Record) {
	m, destroyed := t.memory.Load(), !record.Exists || record.Err != nil
	if m == nil || !destroyed && (!t.store.Incomplete() || m.head.Revision != record.Revision) {
		return
	}
	t.head, t.inventory, t.damage = m.head, m.inventory, nil
	t.established, t.objectsUnsaved, t.rewriting = true, true, t.rewriting || destroyed
	t.store.Restore(m.roster)
}

func (t *term) rememberState() {
	t.memory.Store(nil)
	if t.established && t.damage == nil {
		t.memory.Store(&memory{head: t.head, inventory: t.inventory, roster: t.store.Roster()})
	}
}

func (t *term) saveObjects(ctx context.Context) error {
	t.objectsUnsaved = true
	return t.save(ctx)
}

// save stores the state, in the fallback record if it is refused. A cluster that
// refuses its very first save has no commit to revert, and is left alone.
func (t *term) save(ctx context.Context) error {
	if began := time.Now(); !t.store.Incomplete() && (t.lockout.state == "" || t.lockout.retryDue(began)) {
		err := t.saveInPlace(ctx)
		if _, refused := errors.AsType[state.RefusedError](err); !refused || !t.established {
			return err
		}
		t.lockout.refused(err, began, time.Now())
	}
	return t.saveFallback(ctx)
}

func (t *term) saveInPlace(ctx context.Context) error {
	head, write := t.head, t.store.SaveHead
	if t.objectsUnsaved {
		write = t.store.Save
	}
	if t.rewriting {
		head.Status.Notice = "the stored state was damaged from outside, and has been written again whole"
	}
	if err := write(ctx, head, t.inventory); err != nil {
		return err
	}
	if t.rewriting {
		t.announcer.notice(head.Revision, string(state.Damaged), head.Status.Notice)
	}
	if t.lockout.state != "" {
		t.log.Info("the state can be stored again")
		// The status still names the refusal.
		t.wakeAt(time.Now())
	}
	t.head, t.established, t.objectsUnsaved, t.rewriting = head, true, false, false
	t.lockout.state, t.lockout.delay = "", 0
	t.markSaved()
	return nil
}

func (t *term) saveFallback(ctx context.Context) error {
	if status := &t.head.Status; status.Reason != state.Refused {
		status.Reason, status.Message, status.Since = state.Refused, t.lockout.message(), time.Now().UTC()
	}
	if err := t.store.SaveFallback(ctx, t.head, t.inventory, t.lockout.state); err != nil {
		return fmt.Errorf("%s; %w", t.lockout.state, err)
	}
	t.markSaved()
	return nil
}

func (t *term) markSaved() { t.saved, t.savesAt, t.newReceipts = t.head, time.Time{}, false }

// saveBeforeLeaving spares the next holder from writing again what this one has written.
func (t *term) saveBeforeLeaving(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	var err error
	switch {
	case t.isEvicted(ctx):
		t.lockout.state = "the namespace is being deleted; run `exclave install` once it has gone"
		err = t.saveFallback(ctx)
	case !t.newReceipts && t.savesAt.IsZero():
	case t.lockout.state != "":
		err = t.saveFallback(ctx)
	default:
		err = t.save(ctx)
	}
	if err != nil {
		t.log.Debug("the last status was not stored", "error", err)
	}
}

// isEvicted reports whether this process runs in Exclave's namespace while that
// is being deleted. Its pod goes before the state does, and its memory with it.
func (t *term) isEvicted(ctx context.Context) bool {
	if t.Dialer.InCluster != t.Name || !t.established || t.damage != nil || t.lockout.state != "" {
		return false
	}
	namespace, err := t.client.CoreV1().Namespaces().Get(ctx, contract.Namespace, metav1.GetOptions{})
	return err == nil && namespace.DeletionTimestamp != nil
}
