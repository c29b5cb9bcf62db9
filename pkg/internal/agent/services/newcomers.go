package services

import (
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
)

// listingTime is how long home's endpoint controller is given to list a pod that has become Ready.
const listingTime = 2 * time.Second

// newcomers are the pods at home that have just become Ready. The host hears of them
// while home's endpoint controller is still at work, and not after it.
type newcomers struct {
	mu   sync.Mutex
	pods map[types.UID]newcomer
}

type newcomer struct {
	member
	since time.Time
}

func (n *newcomers) add(m member, now time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.pods == nil {
		n.pods = map[types.UID]newcomer{}
	}
	n.expire(now)
	n.pods[m.home.UID] = newcomer{m, now}
}

func (n *newcomers) remove(uid types.UID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.pods, uid)
}

func (n *newcomers) in(namespace string, now time.Time) []member {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.expire(now)
	var found []member
	for _, pod := range n.pods {
		if pod.home.Namespace == namespace {
			found = append(found, pod.member)
		}
	}
	return found
}

func (n *newcomers) expire(now time.Time) {
	maps.DeleteFunc(n.pods, func(_ types.UID, pod newcomer) bool { return now.Sub(pod.since) > listingTime })
}

// withNewcomers adds to the endpoints that home lists those that it is about to list as ready.
// Only what home lists is ever dialled, so one is added only if others can take its calls until then.
func withNewcomers(service *corev1.Service, listed []endpoint, newcomers []member) []endpoint {
	if service.Spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		return listed // A client would be tied to a pod that its first calls did not reach.
	}
	unserved := func(port discoveryv1.EndpointPort) bool {
		_, found := pick(listed, "", *port.Name)
		return !found
	}
	all := slices.Clone(listed)
	for _, e := range endpointsOf(service, newcomers) {
		at := slices.IndexFunc(listed, func(other endpoint) bool { return other.id == e.id })
		known := at >= 0 && (listed[at].ready || listed[at].serving || listed[at].terminating)
		if known || slices.ContainsFunc(e.ports, unserved) {
			continue
		}
		if e.early = true; at >= 0 {
			all[at] = e
		} else {
			all = append(all, e)
		}
	}
	return all
}
