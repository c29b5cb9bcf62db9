package guard

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/resume"
	"github.com/exclave-dev/exclave/pkg/relay/callers"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

// patience is how long a call waits for a View to be filled.
const patience = 10 * time.Second

var errUnread = errors.New("the home's NetworkPolicies and pods have not been read yet")

// View is what one process sees of a home, for all its links. It reads nothing until it is
// first used, and reads the pods and namespaces only once the home has a NetworkPolicy.
type View struct {
	client               kubernetes.Interface
	policies, namespaces cache.SharedIndexInformer
	// own holds the pods in Exclave's namespace.
	pods, own                 callers.Index
	podInformer, ownInformer  cache.Controller
	used, needsPods           latch
	rulesChanged, podsChanged signal
	// strangers holds the addresses that were waited for in vain, and virtual whether a node is virtual.
	strangers, virtual *utilcache.Expiring
	// routes holds the EndpointSlices of Services in other links' address namespaces.
	routes *utilcache.Expiring
}

// NewView returns a view, which works while Run does.
func NewView(client kubernetes.Interface) *View {
	v := &View{client: client, used: newLatch(), needsPods: newLatch(), strangers: utilcache.NewExpiring(), virtual: utilcache.NewExpiring(), routes: utilcache.NewExpiring()}
	v.policies = cache.NewSharedIndexInformer(resume.Safely(cache.NewListWatchFromClient(client.NetworkingV1().RESTClient(), "networkpolicies", "", fields.Everything())),
		&netpol.Policy{}, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	v.namespaces = cache.NewSharedIndexInformer(resume.Safely(cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "namespaces", "", fields.Everything())), &corev1.Namespace{}, 0, nil)
	changed := func(any) {
		v.needsPods.open()
		v.Changed()
	}
	for _, informer := range []cache.SharedIndexInformer{v.policies, v.namespaces} {
		// These fail only once the informer has run.
		_ = informer.SetTransform(ctrlcache.TransformStripManagedFields())
		_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, now any) { changed(now) }, DeleteFunc: changed})
	}
	v.podInformer = v.pods.Informer(client, "", "", v.podsChanged.fire)
	v.ownInformer = v.own.Informer(client, contract.Namespace, "", v.podsChanged.fire)
	return v
}

// Run keeps the view current until ctx ends.
func (v *View) Run(ctx context.Context) {
	var informers sync.WaitGroup
	defer informers.Wait()
	if v.used.await(ctx) {
		informers.Go(func() { v.policies.RunWithContext(ctx) })
		informers.Go(func() { v.ownInformer.RunWithContext(ctx) })
	}
	if v.needsPods.await(ctx) {
		informers.Go(func() { v.namespaces.RunWithContext(ctx) })
		informers.Go(func() { v.podInformer.RunWithContext(ctx) })
	}
}

// Changed tells the view's guards to look again, as they must when their names have changed.
func (v *View) Changed() {
	v.rulesChanged.fire()
	v.podsChanged.fire()
}

// hasPolicies waits until the view can be trusted. Without policies, nothing else is read.
func (v *View) hasPolicies(ctx context.Context) (bool, error) {
	v.used.open()
	if !filled(ctx, v.policies.HasSyncedChecker(), v.ownInformer.HasSyncedChecker()) {
		return false, errUnread
	}
	if len(v.policies.GetIndexer().ListIndexFuncValues(cache.NamespaceIndex)) == 0 {
		return false, nil
	}
	if !filled(ctx, v.namespaces.HasSyncedChecker(), v.podInformer.HasSyncedChecker()) {
		return false, errUnread
	}
	return true, nil
}

func filled(ctx context.Context, checkers ...cache.DoneChecker) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, checker := range checkers {
		select {
		case <-checker.Done():
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (v *View) policiesIn(namespace string) []*netpol.Policy {
	items, _ := v.policies.GetIndexer().ByIndex(cache.NamespaceIndex, namespace)
	policies := make([]*netpol.Policy, len(items))
	for i, item := range items {
		policies[i] = item.(*netpol.Policy)
	}
	return policies
}

func (v *View) labelsOf(name string) labels.Set {
	if item, found, _ := v.namespaces.GetStore().GetByKey(name); found {
		return item.(*corev1.Namespace).Labels
	}
	return labels.Set{corev1.LabelMetadataName: name}
}

// latch opens once, and stays open.
type latch struct {
	opened chan struct{}
	open   func()
}

func newLatch() latch {
	opened := make(chan struct{})
	return latch{opened, sync.OnceFunc(func() { close(opened) })}
}

func (l latch) await(ctx context.Context) bool {
	select {
	case <-l.opened:
		return true
	case <-ctx.Done():
		return false
	}
}

// signal wakes all that wait for it. Its zero value is ready to use.
type signal struct {
	mu    sync.Mutex
	fired chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fired == nil {
		s.fired = make(chan struct{})
	}
	return s.fired
}

func (s *signal) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fired != nil {
		close(s.fired)
		s.fired = nil
	}
}
