package report

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// StartTimer measures what offloading adds to a pod's start: from when the pod has its host
// until it exists there, and from when the host has scheduled it until it is bound at home.
// It leaves out a pod that was refused on the way, whose wait says nothing of the link's speed.
// Times are this process's own, since objects have only whole seconds, from two clusters' clocks.
type StartTimer struct {
	started func(time.Duration)

	mu   sync.Mutex
	pods map[types.UID]*start
}

// start holds when each step was first seen.
type start struct {
	taken, made, scheduled, bound time.Time
	// firstReason may be left over from before the pod had its host.
	firstReason string
	// settled is true once the pod has been measured, or left out.
	settled bool
}

// NewStartTimer returns a timer that calls started once for each pod.
func NewStartTimer(started func(time.Duration)) *StartTimer {
	return &StartTimer{started: started, pods: map[types.UID]*start{}}
}

// SawAtHome takes each change of a pod that is the link's.
func (t *StartTimer) SawAtHome(uid types.UID, pod *Pod, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.pods[uid]
	if pod.State != contract.PodWaiting {
		// It has no host yet, has been recalled, or runs.
		if s != nil && pod.State == contract.PodRunning {
			t.note(s, &s.bound, now)
		}
		delete(t.pods, uid)
		return
	}
	if s == nil {
		// A bound pod that has a reason already was refused before this timer began.
		s = &start{taken: now, firstReason: pod.Reason, settled: pod.InHost || pod.Node != "" && pod.Reason != Starting}
		t.pods[uid] = s
	}
	if !pod.InHost && pod.Reason != s.firstReason && pod.Reason != Starting {
		s.settled = true
	}
	if pod.Node != "" {
		t.note(s, &s.bound, now)
	}
}

// SawInHost takes each change of a host pod, by the UID of its home pod.
func (t *StartTimer) SawInHost(uid types.UID, scheduled bool, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.pods[uid]; s != nil {
		t.note(s, &s.made, now)
		if scheduled {
			t.note(s, &s.scheduled, now)
		}
	}
}

// Forget drops a pod that has gone, or is no longer the link's.
func (t *StartTimer) Forget(uid types.UID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.pods, uid)
}

// note dates a step unless it has a date, and measures a pod that has taken its last.
func (t *StartTimer) note(s *start, step *time.Time, now time.Time) {
	if step.IsZero() {
		*step = now
	}
	if s.settled || s.made.IsZero() || s.bound.IsZero() {
		return
	}
	added := s.made.Sub(s.taken)
	if !s.scheduled.IsZero() {
		added += max(s.bound.Sub(s.scheduled), 0)
	}
	s.settled = true
	t.started(added)
}
