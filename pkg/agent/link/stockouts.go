package link

import (
	"sync"
	"time"
)

// stockOutBackoff is how long a host that has failed to grow offers only the nodes that it has.
// It is as long as cluster-autoscaler first leaves alone a node group that has failed.
const stockOutBackoff = 5 * time.Minute

// StockOuts holds the virtual nodes behind which the host has lately failed to add a node. Its zero value is empty.
type StockOuts struct {
	mu    sync.Mutex
	until map[string]time.Time
}

// Record notes that a pod on a virtual node has waited in vain for the host to grow.
func (s *StockOuts) Record(node string, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.until == nil {
		s.until = map[string]time.Time{}
	}
	// Many pods give up on one failure, and each new time would be a write.
	if !s.until[node].After(now) {
		s.until[node] = now.Add(stockOutBackoff).Truncate(time.Second).UTC()
	}
}

// Until returns when a node may offer to grow again, as far as this process has seen.
func (s *StockOuts) Until(node string) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.until[node]
}
