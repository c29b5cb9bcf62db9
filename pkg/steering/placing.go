package steering

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// placed reports whether the placer is to choose a new pod's host. A pod that
// selects one host or one node has no choice to make, unless it is one of a group.
func placed(rule *contract.SteeringRule, pod *corev1.Pod) bool {
	if rule.Placing == "" || pod.Spec.NodeName != "" || ofDaemonSet(pod) {
		return false
	}
	_, byHost := pod.Spec.NodeSelector[contract.HostLabel]
	_, byName := pod.Spec.NodeSelector[corev1.LabelHostname]
	return grouped(rule, pod) || rule.Placing != contract.PlaceGroups && !byHost && !byName
}

func grouped(rule *contract.SteeringRule, pod *corev1.Pod) bool {
	return slices.ContainsFunc(rule.KeepTogether, func(key string) bool { return metav1.HasLabel(pod.ObjectMeta, key) })
}

func ofDaemonSet(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// handToPlacer follows tolerate, whose first toleration it narrows to no node.
func handToPlacer(rule *contract.SteeringRule, pod *corev1.Pod) {
	pod.Spec.Tolerations[0] = contract.VirtualToleration(contract.Unplaced)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, contract.PlacedByLabel, contract.PolicyValue(rule.Policy))
	if (rule.Placing != contract.PlaceAfterHome || grouped(rule, pod)) && !contract.Gated(pod) {
		pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: contract.PlacerGate})
	}
}

// celHandToPlacer is placed and handToPlacer as CEL. It comes after any patch that makes the pod's labels.
func celHandToPlacer(rule *contract.SteeringRule) string {
	inGroup := "false"
	if len(rule.KeepTogether) > 0 {
		inGroup = texts(rule.KeepTogether) + ".exists(key, key in variables.labels)"
	}
	chosen, gates := inGroup, get("schedulingGates")+".orValue([])"
	if rule.Placing != contract.PlaceGroups {
		chosen += fmt.Sprintf(" || !%s.exists(key, key in %s.orValue({}))", texts([]string{contract.HostLabel, corev1.LabelHostname}), get("nodeSelector"))
	}
	gated := fmt.Sprintf("!%s.exists(g, g.name == %q)", gates, contract.PlacerGate)
	if rule.Placing == contract.PlaceAfterHome {
		gated += " && " + inGroup
	}
	patches := []string{
		fmt.Sprintf("[JSONPatch{op: 'replace', path: '/spec/tolerations/0', value: %s}]", literal(contract.VirtualToleration(contract.Unplaced))),
		celLabel(contract.PlacedByLabel, contract.PolicyValue(rule.Policy), rule.ServedBy == ""),
		when(gated, set("schedulingGates", fmt.Sprintf("%s + [dyn({'name': %q})]", gates, contract.PlacerGate))),
	}
	return when("variables.isPod && variables.unbound && !variables.daemon && ("+chosen+")", strings.Join(patches, " + "))
}

// celLabel is CEL for the patches that label a pod. Only the first of them may make its map of labels.
func celLabel(key, value string, first bool) string {
	patch := fmt.Sprintf("[JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey(%q), value: %q}]", key, value)
	if first {
		return when("!has(object.metadata.labels)", "[JSONPatch{op: 'add', path: '/metadata/labels', value: {}}]") + " + " + patch
	}
	return patch
}
