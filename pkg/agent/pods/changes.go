package pods

import (
	"encoding/json"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/copies"
)

// syncedAnnotation on a host pod holds a synced as JSON.
const syncedAnnotation = ownPrefix + "synced"

// synced is what a host pod last took from home. Changes at home are found against
// this, and not against the host pod, which the host's webhooks may have changed.
type synced struct {
	Version int `json:"version"`
	// Labels, Annotations and Images hold a digest of each value, the last by container.
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Images      map[string]string `json:"images"`
	// Size is a digest of the containers' resources.
	Size string `json:"size"`
}

func lastSynced(host *corev1.Pod) synced {
	var last synced
	_ = json.Unmarshal([]byte(host.Annotations[syncedAnnotation]), &last) // Without it, all is new.
	return last
}

func size(spec *corev1.PodSpec) string {
	all := []*corev1.ResourceRequirements{spec.Resources}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		all = append(all, &container.Resources)
	}
	encoded, _ := json.Marshal(all) // They came from JSON.
	return digest(string(encoded))
}

func digest(value string) string {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(value))
	return strconv.FormatUint(sum.Sum64(), 36)
}

func digests(values map[string]string) map[string]string {
	all := make(map[string]string, len(values))
	for key, value := range values {
		all[key] = digest(value)
	}
	return all
}

func images(spec *corev1.PodSpec) map[string]string {
	all := map[string]string{}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		all[container.Name] = container.Image
	}
	return all
}

func remember(in Input, host *corev1.Pod, size string) {
	wanted := metadata(in)
	encoded, _ := json.Marshal(synced{1, digests(wanted.Labels), digests(wanted.Annotations), digests(images(&in.Home.Spec)), size}) // Strings always encode.
	host.Annotations[syncedAnnotation] = string(encoded)
}

// withChanges returns a host pod with what has changed at home since it was last
// synced: labels, annotations, images, the deadline and added tolerations.
// The size is that of the last resize which the host took.
func withChanges(in Input, host *corev1.Pod, size string) *corev1.Pod {
	last := lastSynced(host)
	next, wanted := host.DeepCopy(), metadata(in)
	carry(next.Labels, wanted.Labels, last.Labels)
	carry(next.Annotations, wanted.Annotations, last.Annotations)
	homeImages := images(&in.Home.Spec)
	for _, container := range copies.Containers(&next.Spec) {
		if image, ok := homeImages[container.Name]; ok && digest(image) != last.Images[container.Name] {
			container.Image = image
		}
	}
	if deadline, had := in.Home.Spec.ActiveDeadlineSeconds, host.Spec.ActiveDeadlineSeconds; deadline != nil && (had == nil || *deadline < *had) {
		next.Spec.ActiveDeadlineSeconds = deadline
	}
	for _, toleration := range in.Home.Spec.Tolerations {
		if !aboutTheLink(toleration) && !slices.ContainsFunc(next.Spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&toleration) }) {
			next.Spec.Tolerations = append(next.Spec.Tolerations, toleration)
		}
	}
	remember(in, next, size)
	return next
}

func carry(values, wanted, last map[string]string) {
	maps.DeleteFunc(values, func(key, _ string) bool {
		_, had := last[key]
		_, has := wanted[key]
		return had && !has
	})
	for key, value := range wanted {
		if digest(value) != last[key] {
			values[key] = value
		}
	}
}

// resized returns a host pod with its home pod's CPU and memory, or nil if it has them.
func resized(home, host *corev1.Pod) *corev1.Pod {
	next, changed := host.DeepCopy(), false
	take := func(have *corev1.ResourceList, wanted corev1.ResourceList) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if quantity, ok := wanted[name]; ok && !quantity.Equal((*have)[name]) {
				if *have == nil {
					*have = corev1.ResourceList{}
				}
				(*have)[name], changed = quantity, true
			}
		}
	}
	for _, container := range copies.Containers(&next.Spec) {
		for _, original := range copies.Containers(&home.Spec) {
			if original.Name == container.Name {
				take(&container.Resources.Requests, original.Resources.Requests)
				take(&container.Resources.Limits, original.Resources.Limits)
			}
		}
	}
	if whole := home.Spec.Resources; whole != nil && next.Spec.Resources != nil {
		take(&next.Spec.Resources.Requests, whole.Requests)
		take(&next.Spec.Resources.Limits, whole.Limits)
	}
	if !changed {
		return nil
	}
	return next
}
