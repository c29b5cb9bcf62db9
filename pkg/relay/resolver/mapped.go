package resolver

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/resume"
	"github.com/exclave-dev/exclave/pkg/relay/callers"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

// mapped holds the link's pods and Services in its namespaces, which are all that a relay may read for it.
type mapped struct {
	cluster kubernetes.Interface
	link    string
	pods    callers.Index
	// spaces maps a namespace in the host to a *space.
	spaces  sync.Map
	running sync.WaitGroup
}

type space struct {
	services cache.Store
	filled   []cache.DoneChecker
	stop     context.CancelFunc
	done     chan struct{}
	// former is true of a namespace that is watched only for the pods that are left in it.
	former bool
}

// follow watches a directory's namespaces, and no others, until ctx ends. Only one goroutine may call it.
func (m *mapped) follow(ctx context.Context, directory contract.Directory) {
	for namespace := range m.spaces.Range {
		if directory.Mapped(namespace.(string)) == nil {
			m.close(namespace.(string))
		}
	}
	for _, names := range directory {
		if s, open := m.spaces.Load(names.HostNamespace); open && !s.(*space).former {
			continue
		}
		m.open(ctx, names.HostNamespace, false)
		if other := names.OtherNamespace; other != "" && directory.Mapped(other).HostNamespace != other {
			m.open(ctx, other, true)
		}
	}
}

// open replaces any earlier watch of the namespace.
func (m *mapped) open(ctx context.Context, namespace string, former bool) {
	m.close(namespace)
	ctx, stop := context.WithCancel(ctx)
	s := &space{stop: stop, former: former, done: make(chan struct{})}
	own := contract.LinkLabel + "=" + m.link
	inside := func() []*netpol.Pod {
		return slices.DeleteFunc(m.pods.List(), func(pod *netpol.Pod) bool { return pod.Namespace != namespace })
	}
	var services cache.Controller
	s.services, services = cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &corev1.Service{}, Handler: cache.ResourceEventHandlerFuncs{},
		ListerWatcher: resume.Safely(cache.NewFilteredListWatchFromClient(m.cluster.CoreV1().RESTClient(), "services", namespace,
			func(options *metav1.ListOptions) { options.LabelSelector = own })),
	})
	pods := m.pods.Informer(m.cluster, namespace, own, func() {
		if former && len(inside()) == 0 {
			stop()
		}
	})
	if !former {
		s.filled = []cache.DoneChecker{services.HasSyncedChecker(), pods.HasSyncedChecker()}
		m.running.Go(func() { services.RunWithContext(ctx) })
	}
	m.running.Go(func() {
		defer close(s.done)
		// A question waits for its pod to be known, and so for the Services too.
		if former && m.hasPods(ctx, namespace, own) || !former && cache.WaitForCacheSync(ctx.Done(), services.HasSynced) {
			pods.RunWithContext(ctx)
		}
		for _, pod := range inside() {
			m.pods.Delete(pod.UID)
		}
	})
	m.spaces.Store(namespace, s)
}

// hasPods is false of a namespace that the link has never had, which the relay may not read.
func (m *mapped) hasPods(ctx context.Context, namespace, selector string) bool {
	list, err := m.cluster.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector, Limit: 1})
	return err == nil && len(list.Items) > 0
}

func (m *mapped) close(namespace string) {
	if s, open := m.spaces.LoadAndDelete(namespace); open {
		s.(*space).stop()
		<-s.(*space).done
	}
}

// await returns once every namespace has been read, or ctx has ended.
func (m *mapped) await(ctx context.Context) {
	for _, s := range m.spaces.Range {
		for _, checker := range s.(*space).filled {
			select {
			case <-checker.Done():
			case <-ctx.Done():
			}
		}
	}
}

func (m *mapped) service(name contract.Service) *corev1.Service {
	s, open := m.spaces.Load(name.Namespace)
	if !open {
		return nil
	}
	item, _, _ := s.(*space).services.GetByKey(cache.NewObjectName(name.Namespace, name.Name).String())
	service, _ := item.(*corev1.Service)
	return service
}
