package reconcile

import (
	"fmt"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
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

// assume takes it that whoever stored a status has announced it.
func (a *announcer) assume(head state.Head) { a.last = outcome{head.Revision, head.Status.Reason} }

// recovered takes back word that a cluster was out of reach, since no holder knows that it was given.
func (a *announcer) recovered(head state.Head) {
	if a.last.reason == state.Unreachable {
		a.status(head.Revision, head.Status)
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
	// Whatever is announced next puts a commit's status right again.
	a.last = outcome{}
	a.send(notify.Event{Cluster: a.cluster, Revision: revision, Reason: reason, Message: message, Failure: true})
}

func (a *announcer) drift(head state.Head, changes []apply.Change) {
	var found, repaired []object.Finding
	for _, change := range changes {
		finding := object.Finding{Object: change.String(), Detail: change.Detail}
		if change.Action == apply.Drifted {
			found = append(found, finding)
		}
		if change.Action == apply.Repaired {
			repaired = append(repaired, finding)
		}
	}
	send := func(reason, message string, failure bool) {
		// A commit status provider skips Progressing, and takes any other event of severity info for success.
		if failure = failure || a.last.reason.Failed(); !failure && a.last.reason == state.Progressing {
			reason = string(state.Progressing)
		}
		a.send(notify.Event{Cluster: a.cluster, Revision: head.Revision, Reason: reason, Message: message, Failure: failure})
	}
	if len(found) > 0 {
		send("DriftDetected", fmt.Sprint("drift: ", state.Abridge(found)), head.Settings.Drift.Mode == fleet.DriftReport)
	}
	if len(repaired) > 0 {
		send("DriftRepaired", fmt.Sprint("repaired: ", state.Abridge(repaired)), false)
	}
}
