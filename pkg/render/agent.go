package render

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// agent adds the cluster's one agent, with the most replicas that its links or its
// webhook ask for. Its pods name no link, so links come and go without a restart.
func (r *renderer) agent(links []*link, replicas int32) {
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
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{contract.NameLabel: contract.AgentName}}
	r.add(&corev1.ServiceAccount{ObjectMeta: meta})
	r.grant(meta, systemAccount(contract.AgentName), agentRights())
	r.add(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas,
		Selector: selector,
		Strategy: appsv1.DeploymentStrategy{
			Type:          appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromInt32(1))},
		},
		Template: r.podTemplate(contract.AgentName, agentContainer()),
	}})
	r.keepOne(meta, replicas)
}

// keepOne keeps a drain from evicting more than one of a workload's pods at once.
func (r *renderer) keepOne(workload metav1.ObjectMeta, replicas int32) {
	if replicas > 1 {
		r.add(&policyv1.PodDisruptionBudget{ObjectMeta: workload, Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:       &metav1.LabelSelector{MatchLabels: map[string]string{contract.NameLabel: workload.Name}},
			MaxUnavailable: new(intstr.FromInt32(1)),
		}})
	}
}

// lingering has a container answer until its Service has stopped leading to it.
func lingering() *corev1.Lifecycle {
	return &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 3}}}
}

func agentContainer() corev1.Container {
	field := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	probe := func(path string, period, failures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("health")}},
			PeriodSeconds: period, TimeoutSeconds: 5, FailureThreshold: failures,
		}
	}
	return corev1.Container{
		Name: "agent",
		Args: []string{"agent"},
		Env:  []corev1.EnvVar{field("POD_NAME", "metadata.name"), field("POD_IP", "status.podIP")},
		Ports: []corev1.ContainerPort{
			{Name: "webhook", ContainerPort: contract.WebhookPort, Protocol: corev1.ProtocolTCP},
			{Name: "health", ContainerPort: contract.AgentHealthPort, Protocol: corev1.ProtocolTCP},
			{Name: "metrics", ContainerPort: contract.AgentMetricsPort, Protocol: corev1.ProtocolTCP},
		},
		ReadinessProbe: probe("/readyz", 1, 10),
		LivenessProbe:  probe("/healthz", 10, 6),
		Lifecycle:      lingering(),
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse("50m"),
			corev1.ResourceMemory: resource.MustParse("128Mi"),
		}},
	}
}

// podTemplate runs Exclave's image under the account of that name.
func (r *renderer) podTemplate(name string, container corev1.Container) corev1.PodTemplateSpec {
	if r.Fleet.Image == "" {
		r.errorf(r.Fleet.Position, "Fleet %q: image is required, because Cluster %q runs a pod of Exclave's", r.Fleet.Name, r.cluster.Name)
	}
	container.Image = r.Fleet.Image
	return contract.PodTemplate(name, container, r.Fleet.ImagePullSecrets)
}
