package workloads

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// Agent adds the cluster's one agent, with the most replicas that its links or its
// webhook ask for. Its pods name no link, so links come and go without a restart.
func Agent(out *output.Set, links []*link.Link, replicas int32) {
	approver(out, links)
	for _, l := range links {
		if out.Is(l.Agent.Cluster) {
			replicas = max(replicas, l.Agent.Replicas)
			out.Grant(l.Meta(contract.Namespace, contract.AgentName+"-"+l.ID), rbac.SystemAccount(contract.AgentName), agentLinkRights(l))
		}
	}
	if replicas == 0 {
		return
	}

	meta := link.SharedMeta(contract.Namespace, contract.AgentName)
	out.Add(&corev1.ServiceAccount{ObjectMeta: meta})
	out.Grant(meta, rbac.SystemAccount(contract.AgentName), agentRights())
	template := podTemplate(out, contract.AgentName, agentContainer())
	// This sysctl holds for the pod alone, and the restricted profile allows it.
	template.Spec.SecurityContext.Sysctls = []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: strconv.Itoa(contract.WebhookPort)}}
	template.Spec.Tolerations = tolerationsIn(slices.DeleteFunc(link.WithHost(links, out.Cluster.Name), func(l *link.Link) bool { return !out.Is(l.Agent.Cluster) })...)
	out.Add(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas,
		Selector: PodsOf(contract.AgentName),
		Strategy: appsv1.DeploymentStrategy{
			Type:          appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromInt32(1))},
		},
		Template: template,
	}})
	disruptionBudget(out, meta, replicas)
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
		Lifecycle:      preStopSleep(),
		Resources:      requests("50m", "128Mi"),
	}
}

// agentRights are those of the agent's own account, in Exclave's namespace. A
// reconciler keeps its credentials there too, so Secrets are granted only by name.
func agentRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rbac.Allow(rbac.Read+"create", "", "configmaps"),
		rbac.Allow("create", coordinationv1.GroupName, "leases"),
		rbac.Allow("get update", coordinationv1.GroupName, "leases", contract.AgentName),
	}
}

// agentLinkRights are what that account gets for each link that it serves.
func agentLinkRights(l *link.Link) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rbac.Allow(rbac.Read+"update patch", "", "secrets", contract.LinkName(l.ID)),
		rbac.Allow("update patch delete", "", "configmaps", contract.LinkStatusName(l.ID)),
		rbac.Allow("get update", coordinationv1.GroupName, "leases", contract.LinkName(l.ID)),
	}
}
