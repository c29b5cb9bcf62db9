// Package netpol decides what a home's NetworkPolicies mean for offloaded pods:
// which calls they allow, and which policies say the same in a host. It does no I/O.
package netpol

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Pod is what policies can see of one end of a call. With no namespace it is no
// pod, but only an address.
type Pod struct {
	// ObjectMeta holds only the names, the UID, the labels, the version and the time of creation.
	metav1.ObjectMeta
	// Addresses is empty for a pod that has ended, and at home for one behind a tunnel.
	Addresses []netip.Addr
	// Ports holds those that have names.
	Ports []corev1.ContainerPort
	// Node is empty until the pod is scheduled.
	Node string
	// HostNetwork is true of a pod that policies take for its node.
	HostNetwork bool
	Phase       corev1.PodPhase
}

// NewPod returns what policies can see of a pod.
func NewPod(pod *corev1.Pod) *Pod {
	p := &Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Labels: pod.Labels,
			ResourceVersion: pod.ResourceVersion, CreationTimestamp: pod.CreationTimestamp,
		},
		Node: pod.Spec.NodeName, HostNetwork: pod.Spec.HostNetwork, Phase: pod.Status.Phase,
	}
	for _, listed := range pod.Status.PodIPs {
		if address, err := netip.ParseAddr(listed.IP); err == nil && !p.Ended() {
			p.Addresses = append(p.Addresses, address)
		}
	}
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, port := range container.Ports {
			if port.Name != "" {
				p.Ports = append(p.Ports, corev1.ContainerPort{Name: port.Name, Protocol: port.Protocol, ContainerPort: port.ContainerPort})
			}
		}
	}
	return p
}

// Address returns an end of a call that is no pod.
func Address(address netip.Addr) *Pod { return &Pod{Addresses: []netip.Addr{address}} }

// Ended reports whether the pod has ended for good, and given its address back.
func (p *Pod) Ended() bool { return p.Phase == corev1.PodSucceeded || p.Phase == corev1.PodFailed }

// Starting reports whether the pod may have an address that its kubelet has yet to report.
func (p *Pod) Starting() bool {
	return p.Node != "" && p.Phase == corev1.PodPending && len(p.Addresses) == 0
}

// PortNamed returns the number of one of the pod's ports, or zero.
func (p *Pod) PortNamed(name string, protocol corev1.Protocol) int32 {
	for _, port := range p.Ports {
		if port.Name == name && port.Protocol == protocol {
			return port.ContainerPort
		}
	}
	return 0
}

func (p *Pod) selectable() bool { return p.Namespace != "" && !p.HostNetwork }

// GetObjectKind makes a Pod a runtime.Object, which an informer can hold.
func (*Pod) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject returns the same Pod, since none is ever changed.
func (p *Pod) DeepCopyObject() runtime.Object { return p }
