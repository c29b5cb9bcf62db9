package reconcile

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/linkrules"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// errTampered means that somebody else has written the state, so it must be read again.
var errTampered = errors.New("the stored state was changed from outside")

// term is a cluster's state in the hands of the holder of its Lease. One goroutine works it.
type term struct {
	*worker
	client *kube.Client
	began  time.Time
	inbox  *inbox
	issuer *issuer
	losses *state.Losses

	store     *state.Store
	head      state.Head
	inventory object.Inventory
	applier   *apply.Applier
	// damage is why the stored objects could not be read, until Git replaces them.
	damage error

	verdict
	// screensAt is when refused namespaces are next looked at.
	screensAt time.Time
	chores
	bookkeeping
}

// hold works the cluster for as long as its Lease is held. leaseRefusal is set when that is the fallback lock.
func (w *worker) hold(ctx context.Context, client *kube.Client, head *headWatch, leaseRefusal error) error {
	locked := lockout{changed: time.Now()}
	if leaseRefusal != nil {
		locked.lease = phrase.Shorten(leaseRefusal.Error(), state.LongestDetail)
		w.log.Warn("took the fallback lock", "error", leaseRefusal)
	} else {
		w.log.Info("took the Lease")
	}
	w.board.post(w.Name, func(s *Standing) { s.Held, s.holder = true, "" })
	defer w.board.post(w.Name, func(s *Standing) { s.Held = false })

	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()
	began, since := time.Now(), time.Time{}
	if w.once == nil || w.Source.Remote() {
		since = began
		signal(w.polls)
	}
	in, issuer := &inbox{arrived: make(chan struct{}, 1)}, newIssuer(w, client)
	losses := state.NewLosses(func() { signal(in.arrived) })
	helpers.Go(func() { w.propose(ctx, since, in) })
	if w.once == nil {
		helpers.Go(func() { issuer.run(ctx) })
		helpers.Go(func() { losses.Follow(ctx, client) })
	}

	for {
		t := &term{worker: w, client: client, began: began, inbox: in, issuer: issuer, losses: losses}
		t.lockout = locked
		if err := t.load(ctx); err != nil {
			return err
		}
		if err := t.run(ctx, head); !needsReload(err) {
			return err
		}
		pause(ctx, 100*time.Millisecond)
	}
}

// needsReload is true of an error which shows that the stored state is not as it was loaded.
func needsReload(err error) bool {
	return errors.Is(err, errTampered) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.IsNotFound(err) && !kube.NamespaceMissing(err)
}

func (t *term) load(ctx context.Context) (err error) {
	var record state.Record
	if t.store, record, t.inventory, err = state.Load(ctx, t.client); err != nil {
		return fmt.Errorf("read the stored state: %w", err)
	}
	if err := t.admit(t.member, record); err != nil {
		return err
	}
	t.head, t.saved, t.damage = record.Head, record.Head, record.Err
	if record.Successor != "" {
		// Saving withdraws the request.
		t.saved.Version = 0
	}
	t.established, t.rewriting = record.Exists, record.Destroyed
	t.lockout.state, t.objectsUnsaved = record.Refusal, record.Refusal != ""
	if t.store.Incomplete() {
		t.damage = errIncomplete
	}
	if record.Exists && record.Owner != state.Owner(t.fleet, t.Name) {
		t.log.Warn("adopting the cluster; what it held stays, and is not pruned", "from", record.Owner)
		t.head, t.inventory = state.Head{}, object.Inventory{}
		t.established, t.rewriting, t.lockout.state = false, false, ""
		if errors.Is(t.damage, errIncomplete) {
			t.damage = nil
		}
		t.store.Disown()
	} else {
		t.recallState(record)
	}
	t.head.Version, t.head.Fleet, t.head.Cluster = state.Version, t.fleet, t.Name
	t.head.Unready, t.health.inherited = t.head.Unreadiness(), t.head.HealthTimers
	if t.head.Status.Reason == state.BuildFailed {
		t.buildFailure = t.head.Status.Message
	}
	if t.announcer.last.reason != state.Refused {
		t.announcer.assume(t.head)
	}
	t.reviewChores()
	return nil
}

func (t *term) run(ctx context.Context, head *headWatch) (err error) {
	defer t.rememberState()
	defer t.closeApplier()
	defer func() {
		if ctx.Err() != nil || err == nil {
			t.saveBeforeLeaving(ctx)
		}
	}()
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for ctx.Err() == nil {
		view, changed := t.board.look()
		_, seen := t.board.follow(t.Name)
		if err := t.heed(ctx, head.latest(), view); err != nil {
			return err
		}
		t.alarm, t.blockerMoved = time.Time{}, nil
		if err := t.step(ctx, view); err != nil || t.settled(view) {
			return err
		}
		if alarm.Stop(); !t.alarm.IsZero() {
			alarm.Reset(time.Until(t.alarm))
		}
		var drifted <-chan struct{}
		if t.applier != nil {
			drifted = t.applier.Changed()
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-seen:
		case <-t.blockerMoved:
		case <-t.inbox.arrived:
		case <-drifted:
		case <-alarm.C:
		}
	}
	return ctx.Err()
}

// step does whatever is due. With nothing due it makes no request.
func (t *term) step(ctx context.Context, v view) error {
	proposal, pass, done := t.inbox.take(ctx)
	defer done()
	t.retryRefusals()
	if err := t.consider(ctx, proposal); err != nil {
		return err
	}
	if !t.mayWrite(v, proposal) {
		return nil
	}
	var changes []apply.Change
	if t.head.Settings.Suspend || t.damage != nil || t.head.Revision == "" {
		t.closeApplier()
	} else {
		t.openApplier(ctx)
		result := t.applier.Converge(pass)
		changes, t.inventory = result.Changes, t.inventory.WithHashes(result.Hashes)
		if pass.Err() == nil {
			deleted, err := t.doChores(ctx, v)
			if changes = append(changes, deleted...); err != nil {
				return err
			}
		}
	}
	t.note(changes)
	if pass.Err() != nil {
		return nil
	}
	return t.report(ctx, v)
}

// mayWrite holds back stored objects for a moment, in case Git has something newer to say of them.
func (t *term) mayWrite(v view, p *proposal) bool {
	if t.once != nil {
		return t.judged != nil
	}
	deadline := t.began.Add(patience)
	if p != nil || v.poll.Began.After(t.began) && v.poll.Problem != "" || time.Now().After(deadline) {
		return true
	}
	t.wakeAt(deadline)
	return false
}

func (t *term) openApplier(ctx context.Context) {
	if t.applier == nil {
		t.applier = apply.New(ctx, t.client, apply.Options{
			Fleet: t.fleet, Rules: linkrules.Rules{}, Drift: t.head.Settings.Drift, Follow: t.once == nil || t.once.wait,
			Checkpoint: func(ctx context.Context, hashes object.Hashes) error {
				t.inventory = t.inventory.WithHashes(hashes)
				return t.save(ctx)
			},
			Progress: func(done, total int) { t.Observer.Progress(t.Name, fmt.Sprintf("applying %d/%d", done, total)) },
		})
		t.applier.Want(t.inventory)
	}
}

func (t *term) closeApplier() {
	if t.applier != nil {
		t.applier.Close()
		t.applier = nil
	}
}

// heed acts on what others have done to the state.
func (t *term) heed(ctx context.Context, seen state.Record, v view) error {
	news, lost := t.store.Notice(seen), t.store.Distrust(t.losses.Take())
	switch {
	case news == state.Replaced:
		return errTampered
	case news == state.Annotated && seen.Successor != "" && v.poll.CutOff:
		return fmt.Errorf("%w that reaches Git", errYielded)
	case news == state.Annotated && seen.Successor != "" && !seen.Status.CutOff && outranks(seen.Successor, t.identity, t.Name):
		t.saveBeforeLeaving(ctx)
		return fmt.Errorf("%w to share the work", errYielded)
	case news == state.Annotated && seen.Successor != "":
		// Git is back, and saving withdraws the request.
		t.saved.Version = 0
	}
	if t.damage != nil {
		return nil //nolint:nilerr // The damage is in the status.
	}
	t.rewriting = t.rewriting || news == state.Destroyed || lost
	if t.rewriting && t.lockout.state == "" {
		return t.saveObjects(ctx)
	}
	return nil
}
