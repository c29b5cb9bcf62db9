package usage

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// OfQuota returns what a pod takes of a Peering's quota, under the quota's own names.
func OfQuota(quota corev1.ResourceList, pod *corev1.Pod) corev1.ResourceList {
	if len(quota) == 0 {
		return nil
	}
	requests, amounts := Of(pod), corev1.ResourceList{}
	for name := range quota {
		if limited, ok := strings.CutPrefix(string(name), "limits."); ok {
			amounts[name] = resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})[corev1.ResourceName(limited)]
		} else {
			amounts[name] = requests[Requested(name)]
		}
	}
	return amounts
}

// Requested returns the resource whose requests one of a quota's names counts.
func Requested(name corev1.ResourceName) corev1.ResourceName {
	return corev1.ResourceName(strings.TrimPrefix(strings.TrimPrefix(string(name), "requests."), "count/"))
}
