// Package workloads renders Exclave's own pods (agent, relays and approver), with their Services and rights.
package workloads

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/output"
)

// podTemplate runs Exclave's image under the account of that name.
func podTemplate(out *output.Set, name string, container corev1.Container) corev1.PodTemplateSpec {
	if out.Fleet.Image == "" {
		out.Errorf(out.Fleet.Position, "Fleet %q: image is required, because Cluster %q runs a pod of Exclave's", out.Fleet.Name, out.Cluster.Name)
	}
	container.Image = out.Fleet.Image
	return contract.PodTemplate(name, container, out.Fleet.ImagePullSecrets)
}

// disruptionBudget keeps a drain from evicting more than one of a workload's pods at once.
func disruptionBudget(out *output.Set, workload metav1.ObjectMeta, replicas int32) {
	if replicas > 1 {
		out.Add(&policyv1.PodDisruptionBudget{ObjectMeta: workload, Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:       PodsOf(workload.Name),
			MaxUnavailable: new(intstr.FromInt32(1)),
		}})
	}
}

// preStopSleep has a container answer until its Service has stopped leading to it.
func preStopSleep() *corev1.Lifecycle {
	return &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 3}}}
}

// fromField is a variable that holds a field of its own pod.
func fromField(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

func requests(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(cpu),
		corev1.ResourceMemory: resource.MustParse(memory),
	}}
}

// PodsOf selects the pods of one of Exclave's workloads.
func PodsOf(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{contract.NameLabel: name}}
}
