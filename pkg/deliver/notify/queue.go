package notify

import "slices"

// queueLength is how many events may wait before superseded ones are dropped.
const queueLength = 10_000

// queue keeps events in order. The first is the one being sent, and only pop removes it.
// A subject's newest event decides its commit status, so the queue never drops that:
// with more subjects than queueLength, it holds one event for each.
type queue struct {
	events []*pending
	// newest and superseded hold each subject's events, apart from the one being sent.
	newest     map[subject]*pending
	superseded map[subject][]*pending
}

// push returns how many events were lost to make room.
func (q *queue) push(events ...*pending) (lost int) {
	if q.newest == nil {
		q.newest, q.superseded = map[subject]*pending{}, map[subject][]*pending{}
	}
	for _, event := range events {
		about := event.subject()
		if earlier := q.newest[about]; earlier != nil {
			q.superseded[about] = append(q.superseded[about], earlier)
		}
		if len(q.events) > 0 {
			q.newest[about] = event
		}
		q.events = append(q.events, event)
		if len(q.events) > queueLength && len(q.superseded) > 0 {
			q.evict()
			lost++
		}
	}
	return lost
}

// evict drops the oldest event of the subject that has the most, so that a noisy one pushes out no other's.
func (q *queue) evict() {
	var most []*pending
	for _, events := range q.superseded {
		if len(events) > len(most) {
			most = events
		}
	}
	i := slices.Index(q.events, most[0])
	q.forgetOldest(most[0].subject())
	q.events = slices.Delete(q.events, i, i+1)
}

func (q *queue) pop() {
	q.events[0] = nil
	q.events = q.events[1:]
	if len(q.events) > 0 {
		q.forgetOldest(q.events[0].subject())
	}
}

func (q *queue) forgetOldest(about subject) {
	switch events := q.superseded[about]; len(events) {
	case 0:
		delete(q.newest, about)
	case 1:
		delete(q.superseded, about)
	default:
		q.superseded[about] = events[1:]
	}
}
