package copies

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// SetEnv puts variables first in every container, where the container's own can
// refer to them. As on a real node, one that the container sets itself wins.
func SetEnv(pod *corev1.PodSpec, variables []corev1.EnvVar) {
	for _, container := range Containers(pod) {
		unset := slices.DeleteFunc(slices.Clone(variables), func(ours corev1.EnvVar) bool {
			return slices.ContainsFunc(container.Env, func(own corev1.EnvVar) bool { return own.Name == ours.Name })
		})
		container.Env = append(unset, container.Env...)
	}
}
