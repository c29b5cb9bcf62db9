package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/object"
)

// saveInterval gathers small changes of status, such as a rollout's progress, into one write.
const saveInterval = time.Second

// bookkeeping is what a term has yet to store or to do.
type bookkeeping struct {
	saved   state.Head
	savesAt time.Time
	// newReceipts is true when the stored applied hashes are out of date.
	newReceipts bool
	// objectsUnsaved is true when the inventory is not the stored one.
	objectsUnsaved bool
	// established is true once the cluster has held this fleet's state.
	established bool
	// rewriting is true from when the stored state is found destroyed until it has been written again.
	rewriting bool
	lockout   lockout
	health    healthClock
	// digest is that of the inventory's manifests, once the cluster has been Ready on them.
	digest  string
	summary apply.Summary
	// admissionChanged is when a webhook or a policy was last changed or deleted.
	admissionChanged time.Time
	// alarm is when the next step falls due, if nothing happens sooner.
	alarm time.Time
}

func (t *term) wakeAt(at time.Time) {
	if !at.IsZero() && (t.alarm.IsZero() || at.Before(t.alarm)) {
		t.alarm = at
	}
}

// note passes on what a step did.
func (t *term) note(changes []apply.Change) {
	for _, change := range changes {
		t.newReceipts = t.newReceipts || change.Action != apply.Drifted && change.Action != apply.Deleted
		if change.Action == apply.Created || change.Action == apply.Updated || change.Action == apply.Deleted {
			t.lockout.noteChange(time.Now())
		}
		if strings.HasPrefix(change.APIVersion, "admissionregistration.k8s.io/") && (change.Action == apply.Updated || change.Action == apply.Deleted) {
			t.admissionChanged = time.Now()
		}
		if change.Action == apply.Repaired {
			t.head.Status.LastRepair = state.Repair{Finding: object.Finding{Object: change.String(), Detail: change.Detail}, At: time.Now().UTC()}
		}
	}
	if len(changes) > 0 {
		t.Observer.Changed(t.Name, changes)
		t.announcer.drift(t.head, changes)
	}
}

// report brings the status up to date. A transition is stored and announced at once.
func (t *term) report(ctx context.Context, v view) error {
	before := t.head.Status
	t.summary = apply.Summary{}
	if t.applier != nil {
		t.summary = t.applier.Summary()
		t.wakeAt(t.summary.NextPass)
		t.timeHealth()
	}
	t.head.Status = t.status(v)
	status := &t.head.Status
	if status.Reason != before.Reason {
		status.Since = time.Now().UTC()
	}
	t.noteReadiness()
	if err := t.saveWhenDue(ctx); err != nil {
		return err
	}
	if t.lockout.state != "" && !t.store.Incomplete() {
		t.wakeAt(t.lockout.retryAt)
	}
	t.publish()
	revision := t.head.Revision
	if status.Reason == state.BuildFailed && t.judged != nil {
		revision = t.judged.revision.name
	}
	if status.Reason != state.PruneHeld && status.Held.Count > before.Held.Count {
		t.announcer.notice(revision, string(state.PruneHeld), "not pruned: "+status.Held.String())
	}
	t.announcer.status(revision, *status)
	if err := t.store.Sweep(ctx); err != nil && ctx.Err() == nil {
		t.log.Warn("old state stays for now", "error", err)
	}
	return nil
}

func (t *term) saveWhenDue(ctx context.Context) error {
	if t.lockout.retryDue(time.Now()) && !t.store.Incomplete() {
		return t.save(ctx)
	}
	if reflect.DeepEqual(t.head, t.saved) && !t.newReceipts {
		return nil
	}
	now, was := t.head.Status, t.saved.Status
	// Behind names each cluster of an earlier wave in turn, and those may be thousands.
	transition := now.Reason != was.Reason || now.Written != was.Written || now.CutOff != was.CutOff || (now.Behind == "") != (was.Behind == "")
	if !transition && t.savesAt.IsZero() {
		t.savesAt = time.Now().Add(saveInterval)
	}
	if !transition && time.Now().Before(t.savesAt) {
		t.wakeAt(t.savesAt)
		return nil
	}
	return t.save(ctx)
}

// publish posts the head on the board, where a change wakes the workers that wait for this cluster.
func (t *term) publish() {
	if posted := t.board.standing(t.Name); posted.Revision != t.head.Revision || !reflect.DeepEqual(posted.Status, t.head.Status) {
		t.board.post(t.Name, func(s *Standing) {
			s.Revision, s.Status, s.unready = t.head.Revision, t.head.Status, t.head.Unready.Reason
		})
		t.Observer.Progress(t.Name, cmp.Or(t.head.Status.Behind, t.head.Status.Message))
	}
}

func (t *term) status(v view) state.Status {
	status := t.head.Status
	status.Reason, status.Message = t.reason()
	status.Written = t.applier != nil && t.summary.Unwritten == 0
	status.Behind, status.CutOff = cmp.Or(v.poll.Problem, t.behind), v.poll.CutOff
	status.Drifted, status.Contested = state.Abridge(t.summary.Drifted), state.Abridge(t.summary.Contested)
	status.Held, status.Leaving = state.Abridge(t.pruning.held), state.Abridge(t.leaving)
	status.Deleting, status.Unwatched = state.Abridge(t.pruning.deleting), state.Abridge(t.summary.Unwatched)
	return status
}

// reason gives the most pressing thing that there is to say of the cluster.
func (t *term) reason() (state.Reason, string) {
	reason, message := t.deliveryReason()
	switch {
	case t.lockout.cause() == "":
		return reason, message
	case reason.Failed():
		return state.Refused, t.lockout.message() + "; " + message
	}
	return state.Refused, t.lockout.message()
}

// deliveryReason is how the cluster stands, whether or not that can be stored.
func (t *term) deliveryReason() (state.Reason, string) {
	overdue, worst := t.once == nil && t.health.overdue(t.Timeout, time.Now()), t.summary.FirstUnhealthy
	if overdue && !t.summary.Stalled && t.health.oldest.Object != worst.Object {
		worst = cmp.Or(t.health.oldest, worst)
	}
	failed := state.Abridge(slices.Concat(t.summary.Failed, t.refusals, t.pruning.failed))
	ailing := state.Abridge([]object.Finding{worst})
	ailing.Count = t.summary.Unhealthy
	unhealthy := ailing.String()
	switch {
	case t.head.Settings.Suspend:
		return state.Suspended, "nothing is written while `suspend` is true"
	case t.damage != nil:
		return state.Damaged, fmt.Sprintf("%v; nothing is written until it can be made anew from Git", t.damage)
	case t.buildFailure != "":
		return state.BuildFailed, t.buildFailure
	case t.head.Revision == "":
		return state.Waiting, "it has no revision yet"
	case failed.Count > 0:
		return state.ApplyFailed, failed.String()
	case overdue && unhealthy != "" && len(t.summary.Waiting) > 0:
		return state.Unhealthy, unhealthy
	case len(t.summary.Waiting) > 0:
		return state.Progressing, "waiting to write " + state.Abridge(t.summary.Waiting).String()
	case t.summary.Unwritten > 0:
		return state.Progressing, "applying"
	case t.pruning.massHold != "":
		return state.PruneHeld, "nothing was deleted: " + t.pruning.massHold
	case unhealthy == "" && time.Now().Before(t.awaitedUntil()):
		return state.Progressing, "waiting for " + t.pruning.awaited.String()
	case unhealthy == "":
		return state.Ready, ""
	case t.summary.Stalled || overdue:
		return state.Unhealthy, unhealthy
	}
	return state.Progressing, "waiting for " + unhealthy
}
