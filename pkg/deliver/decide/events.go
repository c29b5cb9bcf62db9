package decide

import (
	"fmt"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// Announcer turns the transitions of a cluster, or of one App there, into events, each once. It outlasts a Lease.
type Announcer struct {
	Cluster, App string
	// last is the outcome that was last announced, by whichever reconciler.
	last outcome
}

type outcome struct {
	// subject is a revision, or the content of an App.
	subject string
	reason  state.Reason
}

// assume takes it that whoever stored a status has announced it. A refusal may not have been stored.
func (a *Announcer) assume(head state.Head) {
	if a.last.reason != state.Refused {
		a.last = outcome{head.Revision, head.Status.Reason}
	}
}

// Recovered takes back word that a cluster was out of reach, since no holder knows that it was given.
func (a *Announcer) Recovered(head state.Head) []notify.Event {
	if a.last.reason != state.Unreachable {
		return nil
	}
	return a.Status(head.Revision, head.Status)
}

// applying uses the reason that Flux's commit status providers skip.
func (a *Announcer) applying(subject, name string) notify.Event {
	a.last = outcome{subject, state.Progressing}
	return notify.Event{Cluster: a.Cluster, App: a.App, Revision: name, Reason: string(state.Progressing), Message: "applying " + phrase.Revision(name)}
}

// Status returns an event if the status is a success or a failure that has not been announced.
func (a *Announcer) Status(revision string, status state.Status) []notify.Event {
	return a.status(revision, revision, status)
}

func (a *Announcer) status(subject, revision string, status state.Status) []notify.Event {
	now := outcome{subject, status.Reason}
	stillDown := now.reason == state.Unreachable && a.last.reason == state.Unreachable
	if now == a.last || stillDown || status.Reason != state.Ready && !status.Reason.Failed() {
		return nil
	}
	a.last = now
	event := notify.Event{Cluster: a.Cluster, App: a.App, Revision: revision, Reason: string(status.Reason), Message: status.Message, Failure: status.Reason.Failed()}
	if status.Reason == state.Ready {
		event.Reason, event.Message = "ReconciliationSucceeded", "Ready on "+phrase.Revision(revision)
	}
	return []notify.Event{event}
}

func (a *Announcer) notice(revision string, reason state.Reason, message string) notify.Event {
	// Whatever is announced next puts a commit's status right again.
	a.last = outcome{}
	return notify.Event{Cluster: a.Cluster, App: a.App, Revision: revision, Reason: string(reason), Message: message, Failure: true}
}

func (a *Announcer) drift(revision string, mode fleet.DriftMode, changes []apply.Change) (events []notify.Event) {
	var found, repaired []object.Finding
	for _, change := range changes {
		if change.Action == apply.Drifted {
			found = append(found, object.Finding{Object: change.String(), Detail: change.Detail})
		}
		if change.Action == apply.Repaired {
			repaired = append(repaired, object.Finding{Object: change.String(), Detail: change.Detail})
		}
	}
	add := func(reason, message string, failure bool) {
		// A commit status provider skips Progressing, and takes any other event of severity info for success.
		failure = failure || a.last.reason.Failed()
		if !failure && a.last.reason == state.Progressing {
			reason = string(state.Progressing)
		}
		events = append(events, notify.Event{Cluster: a.Cluster, App: a.App, Revision: revision, Reason: reason, Message: message, Failure: failure})
	}
	if len(found) > 0 {
		add("DriftDetected", fmt.Sprint("drift: ", state.Abridge(found)), mode == fleet.DriftReport)
	}
	if len(repaired) > 0 {
		add("DriftRepaired", fmt.Sprint("repaired: ", state.Abridge(repaired)), false)
	}
	return events
}
