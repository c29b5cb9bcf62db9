package contract

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
)

const (
	// PodGroupKind is what gang schedulers call the object that stands for a gang, whatever its API group.
	PodGroupKind = "PodGroup"
	// PodGroupAnnotation names a pod's PodGroup for Volcano.
	PodGroupAnnotation = "scheduling.k8s.io/group-name"
	// PodGroupLabel names a pod's PodGroup for the coscheduling plugin.
	PodGroupLabel = "scheduling.x-k8s.io/pod-group"
)

// PodGroupOf returns the name of a pod's PodGroup, or "".
func PodGroupOf(pod *corev1.Pod) string {
	return cmp.Or(pod.Annotations[PodGroupAnnotation], pod.Labels[PodGroupLabel])
}
