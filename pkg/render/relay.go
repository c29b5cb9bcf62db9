package render

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// streams adds this cluster's share of a link's relays and of its kubelet port.
func (r *renderer) streams(l *link) {
	if r.is(l.Host.Name) {
		r.hostRelay(l)
	}
	if r.is(l.Home.Name) {
		r.kubeletRights(l)
		r.kubeletCertificate(l)
		if l.HasHomeRelay() {
			r.relay(l, contract.TargetKubelet, contract.KubeletPort)
		}
	}
	if r.is(l.Agent.Cluster) {
		r.kubeletBesideAgent(l)
	}
}

// hostRelay does not depend on the link's policies. Pods hold its Service's
// address for life, and a restart would end their watches.
func (r *renderer) hostRelay(l *link) {
	name := contract.RelayName(l.ID)
	r.relay(l, contract.TargetAPI, contract.RelayAPIPort)
	r.add(&corev1.Service{ObjectMeta: l.meta(contract.Namespace, name), Spec: corev1.ServiceSpec{
		Selector: podsOf(name).MatchLabels,
		Ports: []corev1.ServicePort{{
			Name: contract.TargetAPI, Protocol: corev1.ProtocolTCP,
			Port: contract.RelayAPIServicePort, TargetPort: intstr.FromString(contract.TargetAPI),
		}, dnsPort("dns", corev1.ProtocolUDP), dnsPort("dns-tcp", corev1.ProtocolTCP)},
	}})
	r.keepOne(l.meta(contract.Namespace, name), l.Agent.Replicas)
	r.grant(l.meta(contract.Namespace, "exclave-"+name), systemAccount(name), []rbacv1.PolicyRule{allow("list watch", "", "configmaps")})
}

func dnsPort(name string, protocol corev1.Protocol) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Protocol: protocol, Port: 53, TargetPort: intstr.FromInt32(contract.RelayDNSPort)}
}

// relay adds a relay that hands one port's connections to a target of the
// agent's, and the link's right to attach to it. It is a StatefulSet because RBAC
// can name its pods: a link that could port-forward to any pod here could attach
// to another link's relay.
func (r *renderer) relay(l *link, target string, port int32) {
	name := contract.RelayName(l.ID)
	container := corev1.Container{
		Name:      "relay",
		Args:      []string{"relay", "--address=$(POD_IP)", "--link=" + l.ID, fmt.Sprintf("--listen=%s=%d", target, port)},
		Env:       []corev1.EnvVar{fromField("POD_IP", "status.podIP")},
		Ports:     []corev1.ContainerPort{{Name: target, ContainerPort: port, Protocol: corev1.ProtocolTCP}},
		Resources: requests("10m", "32Mi"),
	}
	// It looks for the slices that lead to it, to withdraw them while it has no agent.
	own := []rbacv1.PolicyRule{allow("list", discoveryv1.GroupName, "endpointslices")}
	if r.is(l.Host.Name) {
		container.Args = append(container.Args, "--host")
		r.hostRelayReads(l)
		// Pods may have no other DNS, so one relay answers until the next does.
		container.StartupProbe = &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(contract.RelayDNSPort)}},
			PeriodSeconds: 1, FailureThreshold: 60,
		}
		container.Lifecycle = lingering()
	}
	r.grant(l.meta("", "exclave-"+name), systemAccount(name), own)
	meta, template := l.meta(contract.Namespace, name), r.podTemplate(name, container)
	if r.is(l.Host.Name) {
		template.Spec.Tolerations = tolerationsIn(l)
	}
	r.add(
		&corev1.ServiceAccount{ObjectMeta: meta},
		&appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Replicas:            &l.Agent.Replicas,
			ServiceName:         name,
			PodManagementPolicy: appsv1.ParallelPodManagement,
			UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType},
			Selector:            podsOf(name),
			Template:            template,
		}})

	pods := contract.RelayPods(l.ID, l.Agent.Replicas)
	rules := []rbacv1.PolicyRule{allow("get create", "", "pods/portforward", pods...), allow("get", "", "pods", pods...)}
	if r.is(l.Host.Name) {
		rules = append(rules, allow(read, "", "services", name))
	}
	r.grant(l.meta(contract.Namespace, "exclave-attach-"+l.ID), l.account(), rules)
}
