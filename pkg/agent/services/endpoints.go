package services

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/relay"
)

// endpoint is a pod, or an address, at the far end of a tunnel.
type endpoint struct {
	// id stays the same for as long as the endpoint lasts.
	id                          string
	ready, serving, terminating bool
	// ports holds its TCP ports, with their real numbers.
	ports []discoveryv1.EndpointPort
	// to lacks the port.
	to relay.Destination
	// pod is the home pod of an endpoint that is a pod. One that is an address has the home's service and slice.
	pod     *corev1.ObjectReference
	service *corev1.Service
	slice   *discoveryv1.EndpointSlice
}

func (e *endpoint) port(name string) (int32, bool) {
	at := slices.IndexFunc(e.ports, func(port discoveryv1.EndpointPort) bool { return *port.Name == name })
	if at < 0 {
		return 0, false
	}
	return *e.ports[at].Port, true
}

// member is all that a pod's endpoints are made from.
type member struct {
	home        corev1.ObjectReference
	to          relay.Destination
	labels      map[string]string
	ports       []corev1.ContainerPort
	running     bool
	ready       bool
	terminating bool
}

// newMember takes a pod's readiness from where it runs, which is sooner than home
// hears of it. Its labels, its readiness gates and its deletion are the home's.
func newMember(home, running *corev1.Pod) member {
	m := member{
		home:        corev1.ObjectReference{Kind: "Pod", Namespace: home.Namespace, Name: home.Name, UID: home.UID},
		to:          relay.Destination{Namespace: running.Namespace, Pod: running.Name, UID: running.UID},
		labels:      home.Labels,
		running:     running.Spec.NodeName != "" && !cluster.Finished(running),
		ready:       cluster.Holds(running, corev1.PodReady),
		terminating: home.DeletionTimestamp != nil || running.DeletionTimestamp != nil,
	}
	for _, gate := range home.Spec.ReadinessGates {
		m.ready = m.ready && cluster.Holds(home, gate.ConditionType)
	}
	for _, container := range slices.Concat(home.Spec.Containers, home.Spec.InitContainers) {
		m.ports = append(m.ports, container.Ports...)
	}
	return m
}

func selects(service *corev1.Service, labels map[string]string) bool {
	for key, value := range service.Spec.Selector {
		if have, ok := labels[key]; !ok || have != value {
			return false
		}
	}
	return len(service.Spec.Selector) > 0 && !external(service)
}

// endpointsOf does for some pods what Kubernetes does for those with addresses.
func endpointsOf(service *corev1.Service, members []member) []endpoint {
	var endpoints []endpoint
	for _, m := range members {
		if !m.running || !selects(service, m.labels) {
			continue
		}
		e := endpoint{
			id: string(m.home.UID), to: m.to, pod: &m.home,
			ready: service.Spec.PublishNotReadyAddresses || m.ready && !m.terminating, serving: m.ready, terminating: m.terminating,
		}
		for _, port := range service.Spec.Ports {
			if number, found := m.target(port.TargetPort); found && port.Protocol == corev1.ProtocolTCP {
				e.ports = append(e.ports, discoveryv1.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, AppProtocol: port.AppProtocol, Port: &number})
			}
		}
		if len(e.ports) > 0 {
			endpoints = append(endpoints, e)
		}
	}
	return endpoints
}

func (m *member) target(port intstr.IntOrString) (int32, bool) {
	if port.Type == intstr.Int {
		return port.IntVal, true
	}
	at := slices.IndexFunc(m.ports, func(own corev1.ContainerPort) bool {
		return own.Name == port.StrVal && own.Protocol == corev1.ProtocolTCP
	})
	if at < 0 {
		return 0, false
	}
	return m.ports[at].ContainerPort, true
}

// endpointsIn returns what some slices list in a Service's first address family, each once.
func endpointsIn(service *corev1.Service, from []*discoveryv1.EndpointSlice) []endpoint {
	found := map[string]endpoint{}
	for _, slice := range from {
		ports := slices.DeleteFunc(slices.Clone(slice.Ports), func(port discoveryv1.EndpointPort) bool {
			return port.Port == nil || ptr.Deref(port.Protocol, corev1.ProtocolTCP) != corev1.ProtocolTCP
		})
		if len(ports) == 0 || len(service.Spec.IPFamilies) == 0 || string(slice.AddressType) != string(service.Spec.IPFamilies[0]) {
			continue
		}
		for _, listed := range slice.Endpoints {
			id := slice.Name + "@" + listed.Addresses[0]
			if listed.TargetRef != nil {
				id = cmp.Or(string(listed.TargetRef.UID), id)
			}
			ready := ptr.Deref(listed.Conditions.Ready, true)
			e := endpoint{
				id: id, ports: ports, service: service, slice: slice,
				to:    relay.Destination{Namespace: slice.Namespace, Slice: slice.Name, Address: listed.Addresses[0]},
				ready: ready, serving: ptr.Deref(listed.Conditions.Serving, ready), terminating: ptr.Deref(listed.Conditions.Terminating, false),
			}
			// An endpoint that moves between slices is in both for a moment.
			if other, twice := found[e.id]; !twice || !other.ready {
				found[e.id] = e
			}
		}
	}
	return slices.Collect(maps.Values(found))
}
