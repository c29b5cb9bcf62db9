package render

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// agent adds the cluster's one agent, with the most replicas that its links or its
// webhook ask for. Its pods name no link, so links come and go without a restart.
func (r *renderer) agent(links []*link, replicas int32) {
	r.approver(links)
	for _, l := range links {
		if r.is(l.Agent.Cluster) {
			replicas = max(replicas, l.Agent.Replicas)
			r.grant(l.meta(contract.Namespace, contract.AgentName+"-"+l.ID), systemAccount(contract.AgentName), agentLinkRights(l))
		}
	}
	if replicas == 0 {
		return
	}

	meta := sharedMeta(contract.Namespace, contract.AgentName)
	r.add(&corev1.ServiceAccount{ObjectMeta: meta})
	r.grant(meta, systemAccount(contract.AgentName), agentRights())
	template := r.podTemplate(contract.AgentName, agentContainer())
	// This sysctl holds for the pod alone, and the restricted profile allows it.
	template.Spec.SecurityContext.Sysctls = []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: strconv.Itoa(contract.WebhookPort)}}
	template.Spec.Tolerations = tolerationsIn(slices.DeleteFunc(r.linksToHere(links), func(l *link) bool { return !r.is(l.Agent.Cluster) })...)
	r.add(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas,
		Selector: podsOf(contract.AgentName),
		Strategy: appsv1.DeploymentStrategy{
			Type:          appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromInt32(1))},
		},
		Template: template,
	}})
	r.keepOne(meta, replicas)
}

func agentContainer() corev1.Container {
	probe := func(path string, period, failures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("health")}},
			PeriodSeconds: period, TimeoutSeconds: 5, FailureThreshold: failures,
		}
	}
	return corev1.Container{
		Name: "agent",
		Args: []string{"agent", "--webhook-port=" + strconv.Itoa(contract.WebhookPort)},
		Env:  []corev1.EnvVar{fromField("POD_NAME", "metadata.name"), fromField("POD_IP", "status.podIP")},
		Ports: []corev1.ContainerPort{
			{Name: "webhook", ContainerPort: contract.WebhookPort, Protocol: corev1.ProtocolTCP},
			{Name: "health", ContainerPort: contract.AgentHealthPort, Protocol: corev1.ProtocolTCP},
			{Name: "metrics", ContainerPort: contract.AgentMetricsPort, Protocol: corev1.ProtocolTCP},
		},
		ReadinessProbe: probe("/readyz", 1, 10),
		LivenessProbe:  probe("/healthz", 10, 6),
		Lifecycle:      lingering(),
		Resources:      requests("50m", "128Mi"),
	}
}
