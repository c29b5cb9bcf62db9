package reconcile

import (
	"fmt"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/apply"
	"github.com/exclave-dev/exclave/pkg/internal/notify"
	"github.com/exclave-dev/exclave/pkg/internal/state"
)

// announcer turns one cluster's transitions into events, each once.
type announcer struct {
	cluster string
	send    func(notify.Event)
	// last is the outcome that was last announced, by whichever reconciler.
	last outcome
}

type outcome struct {
	revision string
	reason   state.Reason
}

// assume takes it that the stored status has been announced, unless this process has said otherwise since.
func (a *announcer) assume(head state.Head) {
	if a.last.reason != state.Unreachable && a.last.reason != state.Refused {
		a.last = outcome{head.Revision, head.Status.Reason}
	}
}

// revision uses the reason that Flux's commit status providers skip.
func (a *announcer) revision(name string) {
	a.last = outcome{name, state.Progressing}
	a.send(notify.Event{Cluster: a.cluster, Revision: name, Reason: string(state.Progressing), Message: "applying " + Short(name)})
}

func (a *announcer) status(revision string, status state.Status) {
	now := outcome{revision, status.Reason}
	stillDown := now.reason == state.Unreachable && a.last.reason == state.Unreachable
	if now == a.last || stillDown || status.Reason != state.Ready && !status.Reason.Failed() {
		return
	}
	a.last = now
	event := notify.Event{Cluster: a.cluster, Revision: revision, Reason: string(status.Reason), Message: status.Message, Failure: status.Reason.Failed()}
	if status.Reason == state.Ready {
		event.Reason, event.Message = "ReconciliationSucceeded", "Ready on "+Short(revision)
	}
	a.send(event)
}

func (a *announcer) notice(revision, reason, message string) {
	a.send(notify.Event{Cluster: a.cluster, Revision: revision, Reason: reason, Message: message, Failure: true})
}

func (a *announcer) drift(head state.Head, changes []apply.Change) {
	var found, repaired []apply.Finding
	for _, change := range changes {
		finding := apply.Finding{Object: change.String(), Detail: change.Detail}
		if change.Action == apply.Drifted {
			found = append(found, finding)
		}
		if change.Action == apply.Repaired {
			repaired = append(repaired, finding)
		}
	}
	// To a commit status provider any other event is a success, which would hide a failure.
	failing := a.last.reason.Failed()
	if len(found) > 0 {
		a.send(notify.Event{
			Cluster: a.cluster, Revision: head.Revision, Reason: "DriftDetected", Message: fmt.Sprint("drift: ", state.Abridge(found)),
			Failure: failing || head.Settings.Drift.Mode == fleet.DriftReport,
		})
	}
	if len(repaired) > 0 {
		a.send(notify.Event{
			Cluster: a.cluster, Revision: head.Revision, Reason: "DriftRepaired", Message: fmt.Sprint("repaired: ", state.Abridge(repaired)), Failure: failing,
		})
	}
}
