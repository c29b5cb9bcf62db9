package placer

import (
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// dismissals keeps the replacement of a bound pod that waited in vain from going straight back to the
// same node. It is all that a restart loses, which costs such a pod one more wait.
type dismissals struct {
	mu sync.Mutex
	at map[dismissal]time.Time
}

type dismissal struct {
	owner types.UID
	node  string
}

// note takes a pod that has been deleted.
func (d *dismissals) note(gone *corev1.Pod, now time.Time) {
	owner := metav1.GetControllerOf(gone)
	if owner == nil || gone.Status.Reason != contract.PlacingAgain {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.at == nil {
		d.at = map[dismissal]time.Time{}
	}
	maps.DeleteFunc(d.at, func(_ dismissal, at time.Time) bool { return now.Sub(at) > returnAfter })
	d.at[dismissal{owner.UID, gone.Spec.NodeName}] = now
}

// warn has a pod count as tried the nodes that its controller's pods have lately left.
func (d *dismissals) warn(p *pod) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for key, at := range d.at {
		if key.owner != p.owner.UID || p.seen.Sub(at) > returnAfter || !at.After(p.assignment.Tried[key.node]) {
			continue
		}
		if p.assignment.Tried == nil {
			p.assignment.Tried = map[string]time.Time{}
		}
		p.assignment.Tried[key.node] = at.UTC()
	}
}
