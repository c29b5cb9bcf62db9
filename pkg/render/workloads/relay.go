package workloads

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// Streams adds this cluster's share of a link's relays and of its kubelet port.
func Streams(out *output.Set, l *link.Link) {
	if out.Is(l.Host.Name) {
		hostRelay(out, l)
	}
	if out.Is(l.Home.Name) {
		kubeletRights(out, l)
		kubeletCertificate(out, l)
		if l.HasHomeRelay() {
			relay(out, l, contract.TargetKubelet, contract.KubeletPort)
		}
	}
	if out.Is(l.Agent.Cluster) {
		kubeletBesideAgent(out, l)
	}
}

// hostRelay does not depend on the link's policies. Pods hold its Service's
// address for life, and a restart would end their watches.
func hostRelay(out *output.Set, l *link.Link) {
	name := contract.RelayName(l.ID)
	relay(out, l, contract.TargetAPI, contract.RelayAPIPort)
	out.Add(&corev1.Service{ObjectMeta: l.Meta(contract.Namespace, name), Spec: corev1.ServiceSpec{
		Selector: PodsOf(name).MatchLabels,
		Ports: []corev1.ServicePort{{
			Name: contract.TargetAPI, Protocol: corev1.ProtocolTCP,
			Port: contract.RelayAPIServicePort, TargetPort: intstr.FromString(contract.TargetAPI),
		}, dnsPort("dns", corev1.ProtocolUDP), dnsPort("dns-tcp", corev1.ProtocolTCP)},
	}})
	disruptionBudget(out, l.Meta(contract.Namespace, name), l.Agent.Replicas)
	out.Grant(l.Meta(contract.Namespace, "exclave-"+name), rbac.SystemAccount(name), []rbacv1.PolicyRule{rbac.Allow("list watch", "", "configmaps")})
}

func dnsPort(name string, protocol corev1.Protocol) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Protocol: protocol, Port: 53, TargetPort: intstr.FromInt32(contract.RelayDNSPort)}
}

// relay adds a relay that hands one port's connections to a target of the
// Agent's, and the link's right to attach to it. It is a StatefulSet because RBAC
// can name its pods: a link that could port-forward to any pod here could attach
// to another link's relay.
func relay(out *output.Set, l *link.Link, target string, port int32) {
	name := contract.RelayName(l.ID)
	container := corev1.Container{
		Name:      "relay",
		Args:      []string{"relay", "--address=$(POD_IP)", "--link=" + l.ID, fmt.Sprintf("--listen=%s=%d", target, port)},
		Env:       []corev1.EnvVar{fromField("POD_IP", "status.podIP")},
		Ports:     []corev1.ContainerPort{{Name: target, ContainerPort: port, Protocol: corev1.ProtocolTCP}},
		Resources: requests("10m", "32Mi"),
	}
	// It looks for the slices that lead to it, to withdraw them while it has no agent.
	own := []rbacv1.PolicyRule{rbac.Allow("list", discoveryv1.GroupName, "endpointslices")}
	if out.Is(l.Host.Name) {
		container.Args = append(container.Args, "--host")
		hostRelayReads(out, l)
		// Pods may have no other DNS, so one relay answers until the next does.
		container.StartupProbe = &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(contract.RelayDNSPort)}},
			PeriodSeconds: 1, FailureThreshold: 60,
		}
		container.Lifecycle = preStopSleep()
	}
	out.Grant(l.Meta("", "exclave-"+name), rbac.SystemAccount(name), own)
	meta, template := l.Meta(contract.Namespace, name), podTemplate(out, name, container)
	if out.Is(l.Host.Name) {
		template.Spec.Tolerations = tolerationsIn(l)
	}
	// The agent scales an elastic host's relay, so that it keeps no node that an autoscaler would remove.
	replicas, scaled := &l.Agent.Replicas, out.Is(l.Host.Name) && l.IsElastic()
	if scaled {
		replicas = nil
		avoidElasticNodes(template.Spec.Affinity, l)
	}
	out.Add(
		&corev1.ServiceAccount{ObjectMeta: meta},
		&appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Replicas:            replicas,
			ServiceName:         name,
			PodManagementPolicy: appsv1.ParallelPodManagement,
			UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType},
			Selector:            PodsOf(name),
			Template:            template,
		}})

	pods := contract.RelayPods(l.ID, l.Agent.Replicas)
	rules := []rbacv1.PolicyRule{rbac.Allow("get create", "", "pods/portforward", pods...), rbac.Allow("get", "", "pods", pods...)}
	if out.Is(l.Host.Name) {
		rules = append(rules, rbac.Allow(rbac.Read, "", "services", name))
	}
	if scaled {
		rules = append(rules, rbac.Allow("list watch", appsv1.GroupName, "statefulsets", name), rbac.Allow("patch "+rbac.Amend, appsv1.GroupName, "statefulsets/scale", name))
	}
	out.Grant(l.Meta(contract.Namespace, "exclave-attach-"+l.ID), l.Account(), rules)
}
