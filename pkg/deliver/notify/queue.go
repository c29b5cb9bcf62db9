package notify

import "slices"

// queueLength holds a commit's two events for each cluster of the largest fleet.
const queueLength = 10_000

// queue keeps events in order. The first is the one being sent, and only pop removes it.
type queue struct {
	events    []*pending
	byCluster map[string]int
}

// push returns how many events were lost to make room.
func (q *queue) push(events ...*pending) (lost int) {
	if q.byCluster == nil {
		q.byCluster = map[string]int{}
	}
	for _, event := range events {
		q.events = append(q.events, event)
		q.byCluster[event.Cluster]++
		if len(q.events) > queueLength {
			q.evict()
			lost++
		}
	}
	return lost
}

// evict drops the oldest event of the cluster that has the most, so that a noisy
// cluster pushes out no other's, and its newest still says how things stand.
func (q *queue) evict() {
	most := 0
	for _, count := range q.byCluster {
		most = max(most, count)
	}
	i := 1 + slices.IndexFunc(q.events[1:], func(event *pending) bool { return q.byCluster[event.Cluster] == most })
	q.uncount(q.events[i])
	q.events = slices.Delete(q.events, i, i+1)
}

func (q *queue) pop() {
	q.uncount(q.events[0])
	q.events[0] = nil
	q.events = q.events[1:]
}

func (q *queue) uncount(event *pending) {
	q.byCluster[event.Cluster]--
	if q.byCluster[event.Cluster] == 0 {
		delete(q.byCluster, event.Cluster)
	}
}
