package workloads

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/render/link"
)

// tolerationsIn returns what Exclave's own pods tolerate in the host of some links: the
// taints that leave a node open to those links' pods. Tolerating every taint would put
// them on control-plane nodes, and back on a node that is being drained.
func tolerationsIn(links ...*link.Link) []corev1.Toleration {
	if len(links) == 0 {
		return nil
	}
	// A render cannot see the host's resources, so it names those that clouds taint nodes for.
	keys := []string{"amd.com/gpu", "aws.amazon.com/neuron", "google.com/tpu", "gpu.intel.com/i915", "habana.ai/gaudi", "nvidia.com/gpu"}
	for _, l := range links {
		for _, taint := range l.Nodes.Taints {
			keys = append(keys, taint.Key)
		}
		resources := slices.Collect(maps.Keys(l.Quota))
		for _, elastic := range l.Elastics() {
			resources = slices.AppendSeq(resources, maps.Keys(elastic.NodeCapacity))
		}
		for _, name := range resources {
			if strings.Contains(string(name), "/") {
				keys = append(keys, string(name))
			}
		}
	}
	slices.Sort(keys)
	var tolerations []corev1.Toleration
	for _, key := range slices.Compact(keys) {
		tolerations = append(tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	return tolerations
}
