package pods

import (
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// quotaTracker holds a link to its Peering's quota before anything crosses, and with a
// clearer reason than the host's own refusal.
type quotaTracker struct {
	config *contract.Link
	// names orders the amounts of each entry.
	names []corev1.ResourceName

	mu      sync.Mutex
	entries map[types.UID][]resource.Quantity
	total   []resource.Quantity
}

func newQuotaTracker(config *contract.Link) *quotaTracker {
	return &quotaTracker{
		config: config, names: slices.Sorted(maps.Keys(config.Quota)),
		entries: map[types.UID][]resource.Quantity{}, total: make([]resource.Quantity, len(config.Quota)),
	}
}

func (l *quotaTracker) amounts(pod *corev1.Pod) []resource.Quantity {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	amounts := make([]resource.Quantity, len(l.names))
	for i, name := range l.names {
		if limited, ok := strings.CutPrefix(string(name), "limits."); ok {
			amounts[i] = resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})[corev1.ResourceName(limited)]
		} else if name == corev1.ResourcePods || name == "count/pods" {
			amounts[i] = *resource.NewQuantity(1, resource.DecimalSI)
		} else {
			amounts[i] = requests[corev1.ResourceName(strings.TrimPrefix(string(name), "requests."))]
		}
	}
	return amounts
}

// reserve counts a pod against the quota, unless that would pass it.
func (l *quotaTracker) reserve(homeUID types.UID, pod *corev1.Pod) error {
	amounts := l.amounts(pod)
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, name := range l.names {
		more := amounts[i].DeepCopy()
		if had := l.entries[homeUID]; had != nil {
			more.Sub(had[i])
		}
		after, limit := l.total[i].DeepCopy(), l.config.Quota[name]
		if after.Add(more); more.Sign() <= 0 || after.Cmp(limit) <= 0 {
			continue
		}
		advice := "other pods use too much of it; wait for them, ask for less, or raise the quota"
		if amounts[i].Cmp(limit) > 0 {
			advice = "that is more than all of it; ask for less, or raise the quota"
		}
		return link.Refuse("OverQuota", "the pod asks for %s %s, and Peering %s has a quota of %s in %s: %s",
			&amounts[i], name, l.config.Peering, &limit, l.config.Host.Name, advice)
	}
	l.set(homeUID, amounts)
	return nil
}

// record counts a pod that exists, or with nil stops counting one.
func (l *quotaTracker) record(homeUID types.UID, pod *corev1.Pod) {
	var amounts []resource.Quantity
	if pod != nil {
		amounts = l.amounts(pod)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.set(homeUID, amounts)
}

func (l *quotaTracker) set(homeUID types.UID, amounts []resource.Quantity) {
	for i, amount := range l.entries[homeUID] {
		l.total[i].Sub(amount)
	}
	for i, amount := range amounts {
		l.total[i].Add(amount)
	}
	l.entries[homeUID] = amounts
	if len(amounts) == 0 {
		delete(l.entries, homeUID)
	}
}
