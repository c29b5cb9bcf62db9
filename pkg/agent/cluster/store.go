package cluster

import (
	"context"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// store is what a follower fills, and tells listeners of each change. client-go's shared informer does the same with five
// goroutines more, and with three and 16 KB for each listener, which for a link that is idle is most of its cost.
type store struct {
	objects cache.Indexer
	slim    cache.TransformFunc
	// filled is closed by the first list.
	filled chan struct{}
	// running owns the goroutines that call listeners.
	running *sync.WaitGroup

	// mu makes a change and the news of it one step, so that a new listener hears of each object once.
	mu        sync.Mutex
	listeners map[*mailbox]bool
}

func newStore(source Source, running *sync.WaitGroup) *store {
	return &store{
		objects: cache.NewIndexer(cache.MetaNamespaceKeyFunc, source.Indexes), slim: source.Slim,
		filled: make(chan struct{}), running: running, listeners: map[*mailbox]bool{},
	}
}

func (s *store) update(object any) error {
	now, err := s.slim(object)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	old, _, _ := s.objects.Get(now) // An object with no name fails below.
	if err := s.objects.Update(now); err != nil {
		return err
	}
	s.tell(change{old: old, now: now})
	return nil
}

// remove tells of the object as it was at its end, which may be newer than the stored one.
func (s *store) remove(object any) error {
	last, err := s.slim(object)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.objects.Delete(last); err != nil {
		return err
	}
	s.tell(change{old: last})
	return nil
}

// slimListed is slim for an object of a list. It returns the stored object if that is the same, so that
// a second list does not hold a large cluster twice. Equal versions would not prove it, after etcd is restored.
func (s *store) slimListed(object any) (any, error) {
	now, err := s.slim(object)
	if err != nil {
		return nil, err
	}
	if old, stored, _ := s.objects.Get(now); stored && reflect.DeepEqual(old, now) {
		return old, nil
	}
	return now, nil
}

// replace takes objects that have been slimmed. It tells of those that have gone, and then of all that there are.
func (s *store) replace(listed []runtime.Object) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, objects, present := s.objects.List(), make([]any, len(listed)), make([]change, len(listed))
	for i, now := range listed {
		present[i].old, _, _ = s.objects.Get(now) // An object with no name fails below.
		present[i].now, objects[i] = now, now
	}
	if err := s.objects.Replace(objects, ""); err != nil {
		return err
	}
	for _, old := range before {
		if _, stays, _ := s.objects.Get(old); !stays {
			s.tell(change{old: old})
		}
	}
	s.tell(present...)
	if !closed(s.filled) {
		close(s.filled)
		s.tell(endOfList())
	}
	return nil
}

func (s *store) tell(changes ...change) {
	for listener := range s.listeners {
		listener.post(s.running, changes)
	}
}

// listen is Cache.OnChange.
func (s *store) listen(ctx context.Context, handle func(old, now any)) <-chan struct{} {
	listener := &mailbox{lifetime: ctx, handle: handle, caughtUp: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	var present []change
	for _, now := range s.objects.List() {
		present = append(present, change{now: now})
	}
	if closed(s.filled) {
		present = append(present, endOfList())
	}
	listener.post(s.running, present)
	s.listeners[listener] = true
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners, listener)
	})
	return listener.caughtUp
}

// change has no old object for one that is new, and no new one for one that was deleted.
type change struct{ old, now any }

// endOfList follows the last object that there was when a listener came.
func endOfList() change { return change{} }

// mailbox hands one listener its changes in order. It has a goroutine only while some are waiting, so a slow listener holds up no other.
type mailbox struct {
	lifetime context.Context
	handle   func(old, now any)
	caughtUp chan struct{}

	mu         sync.Mutex
	waiting    []change
	delivering bool
}

func (m *mailbox) post(running *sync.WaitGroup, changes []change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.waiting = append(m.waiting, changes...)
	if !m.delivering && len(m.waiting) > 0 {
		m.delivering = true
		running.Go(m.deliver)
	}
}

func (m *mailbox) deliver() {
	for changes := m.take(); len(changes) > 0; changes = m.take() {
		for _, c := range changes {
			switch {
			case m.lifetime.Err() != nil:
			case c == endOfList():
				close(m.caughtUp)
			default:
				m.handle(c.old, c.now)
			}
		}
	}
}

func (m *mailbox) take() []change {
	m.mu.Lock()
	defer m.mu.Unlock()
	changes := m.waiting
	m.waiting, m.delivering = nil, len(changes) > 0
	return changes
}
