package render

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// podTemplate runs Exclave's image under the account of that name.
func (r *renderer) podTemplate(name string, container corev1.Container) corev1.PodTemplateSpec {
	if r.Fleet.Image == "" {
		r.errorf(r.Fleet.Position, "Fleet %q: image is required, because Cluster %q runs a pod of Exclave's", r.Fleet.Name, r.cluster.Name)
	}
	container.Image = r.Fleet.Image
	return contract.PodTemplate(name, container, r.Fleet.ImagePullSecrets)
}

// keepOne keeps a drain from evicting more than one of a workload's pods at once.
func (r *renderer) keepOne(workload metav1.ObjectMeta, replicas int32) {
	if replicas > 1 {
		r.add(&policyv1.PodDisruptionBudget{ObjectMeta: workload, Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:       podsOf(workload.Name),
			MaxUnavailable: new(intstr.FromInt32(1)),
		}})
	}
}

// lingering has a container answer until its Service has stopped leading to it.
func lingering() *corev1.Lifecycle {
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

// podsOf selects the pods of one of Exclave's workloads.
func podsOf(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{contract.NameLabel: name}}
}
