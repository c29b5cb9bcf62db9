package kubelet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	discoveryapply "k8s.io/client-go/applyconfigurations/discovery/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay"
)

// locate calls publish with where the home API server finds the port, and again
// whenever that may have changed, until ctx ends or publish fails.
func (p *Port) locate(ctx context.Context, where placement, listening int32, publish func([]corev1.NodeAddress, int32) error) error {
	const recheck, retry = 30 * time.Second, 2 * time.Second
	for {
		var (
			address, port = p.link.Address, listening
			changed       <-chan struct{}
			addresses     []corev1.NodeAddress
			err           error
		)
		switch {
		case where.viaRelay:
			var relays []relay.Pod
			relays, changed = p.streams.Home.Attached()
			address, port = "", contract.KubeletPort
			if len(relays) > 0 {
				address = relays[0].IP
			}
		case where.viaService:
			address = where.clusterAddress
			port, err = p.nodePort(ctx, listening)
		}
		if err == nil && address != "" {
			addresses, err = nodeAddresses(ctx, address)
		}
		pause := recheck
		if err != nil && ctx.Err() == nil {
			p.link.Log.Warn("cannot publish the kubelet port", "error", err)
			pause = retry
		} else if addresses != nil {
			if err := publish(addresses, port); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(pause):
		}
	}
}

// nodeAddresses gives a name an IP too: many API servers, and metrics-server, prefer or insist on one.
func nodeAddresses(ctx context.Context, address string) ([]corev1.NodeAddress, error) {
	if _, err := netip.ParseAddr(address); err == nil {
		return []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}, nil
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", address)
	if err != nil {
		return nil, err
	}
	// The lowest, so that a resolver that rotates its answers causes no writes.
	ip := slices.MinFunc(ips, func(a, b netip.Addr) int { return a.Unmap().Compare(b.Unmap()) }).Unmap()
	return []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: ip.String()}, {Type: corev1.NodeHostName, Address: address}}, nil
}

// nodePort points the link's NodePort Service at this replica, and returns its node port.
func (p *Port) nodePort(ctx context.Context, listening int32) (int32, error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	l, name := p.link, contract.KubeletServiceName(p.link.ID)
	service, err := l.Local.CoreV1().Services(contract.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return 0, err
	}
	if len(service.Spec.Ports) != 1 || service.Spec.Ports[0].NodePort == 0 {
		return 0, fmt.Errorf("the Service %s/%s must have one port, with a node port", contract.Namespace, name)
	}
	ip, err := netip.ParseAddr(l.Address)
	if err != nil {
		return 0, errors.New("the agent does not know its pod's IP")
	}
	family := discoveryv1.AddressTypeIPv4
	if ip.Is6() {
		family = discoveryv1.AddressTypeIPv6
	}
	wanted := discoveryapply.EndpointSlice(name, contract.Namespace).
		WithLabels(map[string]string{discoveryv1.LabelServiceName: name, discoveryv1.LabelManagedBy: contract.AgentName, contract.LinkLabel: l.ID}).
		WithOwnerReferences(metaapply.OwnerReference().WithAPIVersion("v1").WithKind("Service").WithName(name).WithUID(service.UID)).
		WithAddressType(family).
		WithEndpoints(discoveryapply.Endpoint().WithAddresses(l.Address).WithConditions(discoveryapply.EndpointConditions().WithReady(true))).
		WithPorts(discoveryapply.EndpointPort().WithName(service.Spec.Ports[0].Name).WithProtocol(corev1.ProtocolTCP).WithPort(listening))

	endpointSlices := l.Local.DiscoveryV1().EndpointSlices(contract.Namespace)
	if live, err := endpointSlices.Get(ctx, name, metav1.GetOptions{}); err == nil && leadsTo(live, service, l.Address, listening) {
		return service.Spec.Ports[0].NodePort, nil
	}
	_, err = endpointSlices.Apply(ctx, wanted, metav1.ApplyOptions{FieldManager: contract.AgentName, Force: true})
	return service.Spec.Ports[0].NodePort, err
}

func leadsTo(slice *discoveryv1.EndpointSlice, service *corev1.Service, ip string, port int32) bool {
	return len(slice.OwnerReferences) == 1 && slice.OwnerReferences[0].UID == service.UID &&
		len(slice.Endpoints) == 1 && slices.Equal(slice.Endpoints[0].Addresses, []string{ip}) &&
		len(slice.Ports) == 1 && slice.Ports[0].Port != nil && *slice.Ports[0].Port == port
}
