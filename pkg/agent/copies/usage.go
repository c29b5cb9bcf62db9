package copies

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// usage counts the pods that use each object.
type usage struct {
	mu     sync.Mutex
	byPod  map[types.UID][]key
	counts map[key]int
}

// set records all that a home pod uses, and returns the objects that thereby came
// into use and those that fell out of it.
func (u *usage) set(pod types.UID, keys []key) (first, last []key) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byPod == nil {
		u.byPod, u.counts = map[types.UID][]key{}, map[key]int{}
	}
	old := u.byPod[pod]
	if slices.Equal(old, keys) {
		return nil, nil
	}
	for _, k := range keys {
		u.counts[k]++
		if u.counts[k] == 1 {
			first = append(first, k)
		}
	}
	for _, k := range old {
		u.counts[k]--
		if u.counts[k] == 0 {
			delete(u.counts, k)
			last = append(last, k)
		}
	}
	u.byPod[pod] = keys
	if len(keys) == 0 {
		delete(u.byPod, pod)
	}
	return first, last
}

func (u *usage) knows(pod types.UID) bool { return len(u.of(pod)) > 0 }

func (u *usage) of(pod types.UID) []key {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.byPod[pod]
}

func (u *usage) used(k key) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.counts[k] > 0
}
