package services

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/record"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// view is what a link sees of Services in both its clusters, under one config.
type view struct {
	link      *link.Link
	config    *contract.Link
	directory contract.Directory
	recorder  record.EventRecorder
	// spaces is by home namespace.
	spaces map[string]*space
	relay  *cluster.Cache[corev1.Service]
	// copyWarnings are those about the Services' copies.
	copyWarnings warnings
	// conditions calls its listeners when a cluster or a relay comes or goes.
	conditions listeners
}

// space is one offloaded namespace.
type space struct {
	*contract.Offload
	home, host caches
	// borrowed is by the name of the copy.
	borrowed map[string]source
	// gated is true once all the link's pods there have contract.GatesLabel.
	gated atomic.Bool
}

type caches struct {
	services *cluster.Cache[corev1.Service]
	slices   *cluster.Cache[discoveryv1.EndpointSlice]
}

func (c caches) synced() bool { return c.services.Synced() && c.slices.Synced() }

// source is where a Service is found at home.
type source struct {
	contract.Service
	caches
}

func (s source) service() *corev1.Service { return s.services.Get(s.Namespace, s.Name) }

func openView(ctx context.Context, l *link.Link, config *contract.Link, recorder record.EventRecorder) *view {
	open := func(end *kube.Connection, namespace, service string, sliceLabels labels.Set) caches {
		return caches{
			cluster.Open[corev1.Service](ctx, l.Informers, end, cluster.Services(namespace, service)),
			cluster.Open[discoveryv1.EndpointSlice](ctx, l.Informers, end, cluster.Slices(namespace, sliceLabels.String())),
		}
	}
	v := &view{
		link: l, config: config, recorder: recorder, spaces: map[string]*space{},
		relay: cluster.Open[corev1.Service](ctx, l.Informers, l.Host, cluster.Services(contract.Namespace, contract.RelayName(l.ID))),
	}
	for i := range config.Offloads {
		o := &config.Offloads[i]
		s := &space{
			Offload: o, borrowed: map[string]source{},
			home: open(l.Home, o.Namespace, "", nil),
			host: open(l.Host, o.HostNamespace, "", labels.Set{contract.LinkLabel: l.ID, discoveryv1.LabelManagedBy: manager}),
		}
		names := config.Names(o)
		for _, b := range names.Borrowed {
			s.borrowed[b.Copy] = source{b.Service, open(l.Home, b.Namespace, b.Name, labels.Set{discoveryv1.LabelServiceName: b.Name})}
		}
		v.spaces[o.Namespace], v.directory = s, append(v.directory, names)
	}
	return v
}

// source returns the Service that a name in the host stands for.
func (s *space) source(name string) source {
	if borrowed, ok := s.borrowed[name]; ok {
		return borrowed
	}
	return source{contract.Service{Namespace: s.Namespace, Name: name}, s.home}
}

// names returns the name in the host of every Service that is, or was, carried.
func (s *space) names() []string {
	var names []string
	for _, service := range slices.Concat(s.home.services.List(), s.host.services.List()) {
		names = append(names, service.Name)
	}
	for name := range s.borrowed {
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// carried returns a Service if it is to be carried, and otherwise nil.
func (v *view) carried(from source) *corev1.Service {
	service := from.service()
	// Where two clusters host each other's pods, a copy must not be copied back.
	if service == nil || from.IsAPIService() || service.Labels[contract.LinkLabel] == contract.LinkID(v.config.Host.Name, v.config.Home.Name) {
		return nil
	}
	return service
}

// follow queues the Service that each change in some caches is about.
func follow(ctx context.Context, in caches, enqueue func(service string)) {
	in.services.OnChange(ctx, func(old, now *corev1.Service) { enqueue(cmp.Or(now, old).Name) })
	in.slices.OnChange(ctx, func(old, now *discoveryv1.EndpointSlice) {
		if name := cmp.Or(now, old).Labels[discoveryv1.LabelServiceName]; name != "" {
			enqueue(name)
		}
	})
}

// followConditions queues every Service when a cluster or a relay comes or goes.
func (v *view) followConditions(queue *link.Queue[key]) {
	v.conditions.add(func() {
		for namespace, s := range v.spaces {
			for _, name := range s.names() {
				queue.Add(key{Namespace: namespace, Name: name})
			}
		}
	})
}

// followPod queues the Services that select a pod, before or after a change.
func (v *view) followPod(namespace string, queue *link.Queue[key], versions ...*cluster.Pod) {
	s := v.spaces[namespace]
	if s == nil {
		return
	}
	services := s.home.services.List()
	for _, version := range versions {
		if version == nil || len(services) == 0 {
			continue
		}
		podLabels := version.Decode().Labels
		for _, service := range services {
			if selects(service, podLabels) {
				queue.Add(key{Namespace: namespace, Name: service.Name})
			}
		}
	}
}

func (v *view) owns(object metav1.Object) bool {
	return object.GetLabels()[contract.LinkLabel] == v.link.ID && object.GetLabels()[contract.FleetLabel] == ""
}

// isDown is false before the first probe, when a cluster is not up either.
func isDown(end *kube.Connection) bool {
	health, _ := end.Health.Get()
	return health.Problem != ""
}

type listeners struct {
	mu  sync.Mutex
	all []func()
}

func (l *listeners) add(listener func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, listener)
}

func (l *listeners) call() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, listener := range l.all {
		listener()
	}
}
