package services

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// notCarried says what a link cannot do for a Service, or returns nil.
func notCarried(config *contract.Link, service *corev1.Service, borrowed bool) *link.Refusal {
	if service == nil || external(service) || config.Network != contract.Tunnel {
		return nil
	}
	selects := len(service.Spec.Selector) > 0
	refuse := func(what string) *link.Refusal {
		return link.Refuse("NotCarried", "the tunnel to %s cannot carry %s, so each cluster reaches only its own pods that way; to reach the others, use network: Routed in Peering %s",
			config.Host.Name, what, config.Peering)
	}
	switch {
	case !config.Home.RunsPods && !selects:
		return nil // Its addresses are copied as they are.
	case !config.Home.RunsPods && borrowed:
		return refuse("a Service of another namespace when the home runs no pods")
	case headless(service):
		return refuse("a headless Service")
	}
	var ports []string
	for _, port := range service.Spec.Ports {
		if port.Protocol != corev1.ProtocolTCP {
			ports = append(ports, fmt.Sprintf("%d/%s", port.Port, port.Protocol))
		}
	}
	if len(ports) > 0 {
		return refuse("port " + strings.Join(ports, ", "))
	}
	return nil
}

// warn puts a warning on a Service, unless that is the last one that it got.
func (h *hostSide) warn(k key, service *corev1.Service, warning *link.Refusal) {
	if warning == nil {
		h.warned.Delete(k)
		return
	}
	news := string(service.UID) + warning.Message
	if last, _ := h.warned.Swap(k, news); last != news {
		h.recorder.Event(service, corev1.EventTypeWarning, warning.Reason, warning.Message)
	}
}

// wrongDomain says so if the domain of the cluster where the agent runs is not the one that the fleet states.
func wrongDomain(config *contract.Link, actual string) string {
	for _, end := range []contract.Cluster{config.Home.Cluster, config.Host.Cluster} {
		if end.Name == config.Agent.Cluster && actual != "" && actual != end.Domain() {
			return fmt.Sprintf("the domain of %s is %s and not %s, so some names do not resolve for offloaded pods; set clusterDomain in Cluster %[1]s", end.Name, actual, end.Domain())
		}
	}
	return ""
}
