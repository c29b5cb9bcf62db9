// Package callers tells which pod a connection comes from, by its source address.
package callers

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

// Source returns the address of a connection's other end.
func Source(remote net.Addr) netip.Addr {
	parsed, _ := netip.ParseAddrPort(remote.String()) // It is one for TCP and for UDP.
	return parsed.Addr().Unmap()
}

// Index finds pods by their addresses. Its zero value is empty.
type Index struct {
	mu        sync.Mutex
	pods      map[types.UID]*netpol.Pod
	starting  map[types.UID]*netpol.Pod
	byAddress map[netip.Addr][]*netpol.Pod
	changed   chan struct{}
}

// Set adds a pod, or replaces it.
func (i *Index) Set(pod *netpol.Pod) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.pods == nil {
		i.pods, i.starting, i.byAddress = map[types.UID]*netpol.Pod{}, map[types.UID]*netpol.Pod{}, map[netip.Addr][]*netpol.Pod{}
	}
	i.remove(pod.UID)
	i.pods[pod.UID] = pod
	if pod.Starting() {
		i.starting[pod.UID] = pod
	}
	for _, address := range pod.Addresses {
		i.byAddress[address] = append(i.byAddress[address], pod)
	}
}

// Delete removes a pod.
func (i *Index) Delete(uid types.UID) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.remove(uid)
}

func (i *Index) remove(uid types.UID) {
	if old := i.pods[uid]; old != nil {
		for _, address := range old.Addresses {
			i.byAddress[address] = slices.DeleteFunc(i.byAddress[address], func(pod *netpol.Pod) bool { return pod == old })
			if len(i.byAddress[address]) == 0 {
				delete(i.byAddress, address)
			}
		}
	}
	delete(i.pods, uid)
	delete(i.starting, uid)
	if i.changed != nil {
		close(i.changed)
		i.changed = nil
	}
}

// Get returns a pod, or nil.
func (i *Index) Get(uid types.UID) *netpol.Pod {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.pods[uid]
}

// List returns every pod, in no order.
func (i *Index) List() []*netpol.Pod {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Collect(maps.Values(i.pods))
}

// At returns the pod that has an address, or nil.
func (i *Index) At(address netip.Addr) *netpol.Pod {
	pod, _, _ := i.look(address)
	return pod
}

// Await is At for a caller. A pod can call before its kubelet has reported its address, so Await
// waits for an unknown one, until patience runs out or giveUp is true of the pods that are starting.
func (i *Index) Await(ctx context.Context, address netip.Addr, patience time.Duration, giveUp func(starting []*netpol.Pod) bool) *netpol.Pod {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		pod, starting, changed := i.look(address)
		if pod != nil || giveUp(starting) {
			return pod
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

func (i *Index) look(address netip.Addr) (pod *netpol.Pod, starting []*netpol.Pod, changed <-chan struct{}) {
	i.mu.Lock()
	defer i.mu.Unlock()
	// A pod that has stopped can be slow to say so, and its address is the newer pod's.
	if holders := i.byAddress[address]; len(holders) > 0 {
		return slices.MaxFunc(holders, func(a, b *netpol.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }), nil, nil
	}
	if i.changed == nil {
		i.changed = make(chan struct{})
	}
	return nil, slices.Collect(maps.Values(i.starting)), i.changed
}
