// Package steering sends a home's new pods, and its DaemonSets, to virtual nodes by
// their OffloadPolicy. It does so in two forms that give the same result: functions
// for the agent's webhook, and MutatingAdmissionPolicies.
//
// Steering reads nothing but the object and the rendered rules, so it depends on
// no host. Steering an object twice changes nothing the second time.
package steering

import (
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Pod changes a new pod's tolerations, affinity, gates, scheduler and labels.
func Pod(rules []contract.SteeringRule, pod *corev1.Pod) {
	if _, static := pod.Annotations[corev1.MirrorPodAnnotationKey]; static {
		return
	}
	spec, rule := &pod.Spec, ruleFor(rules, pod.Namespace, pod.Labels)
	if rule == nil {
		// A pod that names the taint asked for a virtual node, and the agent tells it why not.
		if spec.NodeName == "" && (tolerates(spec, "") || mustSpread(spec) && !tolerates(spec, contract.VirtualTaint)) {
			require(spec, choices{atHome()})
		}
		return
	}

	tolerate(spec, rule, rule.OnDisconnect.Keeps(pod))
	if spec.NodeName != "" {
		return
	}
	if rule.ServedBy != "" {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, contract.ServedByLabel, rule.ServedBy)
	}
	if rule.Scheduling == contract.SchedulingHost {
		spec.SchedulerName = contract.SchedulerAtHome(spec.SchedulerName)
		return
	}
	if placed(rule, pod) {
		handToPlacer(rule, pod)
	}
	daemon := ofDaemonSet(pod)
	require(spec, choicesOf(rule, daemon))
	if daemon {
		return
	}
	leaveGangToHost(rule, pod)
	if rule.Placement == contract.PreferHome {
		preferHome(spec)
	}
	// The scheduler counts only the pods that match all of a pod's terms, so a
	// second key would loosen the first.
	for _, key := range rule.KeepTogether {
		if value, has := pod.Labels[key]; has {
			keepTogether(spec, key, value)
			break
		}
	}
}

// DaemonSet changes a DaemonSet's template, since that is what its
// controller chooses nodes by.
func DaemonSet(rules []contract.SteeringRule, set *appsv1.DaemonSet) {
	spec := &set.Spec.Template.Spec
	if rule := ruleFor(rules, set.Namespace, set.Spec.Template.Labels); rule != nil {
		tolerate(spec, rule, true)
		require(spec, choicesOf(rule, true))
	} else if tolerates(spec, "", contract.VirtualTaint) {
		require(spec, choices{atHome()})
	}
}

func ruleFor(rules []contract.SteeringRule, namespace string, podLabels labels.Set) *contract.SteeringRule {
	for i, rule := range rules {
		if !covers(&rule, namespace) {
			continue
		}
		selector, err := metav1.LabelSelectorAsSelector(rule.PodSelector)
		if rule.PodSelector == nil || err == nil && selector.Matches(podLabels) {
			return &rules[i]
		}
	}
	return nil
}

// tolerates reports whether a toleration with one of these keys lets a pod onto virtual nodes.
func tolerates(spec *corev1.PodSpec, keys ...string) bool {
	return slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
		return slices.Contains(keys, t.Key) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}

// mustSpread is true of a pod that a virtual node could keep Pending. The scheduler takes
// the node's name or zone for an empty place to spread to, whatever its taints.
func mustSpread(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.DoNotSchedule })
}

// tolerate puts the rule's tolerations first, because the first match wins, and
// removes those that they replace.
func tolerate(spec *corev1.PodSpec, rule *contract.SteeringRule, keep bool) {
	own := tolerationsOf(rule, keep)
	spec.Tolerations = append(own, slices.DeleteFunc(slices.Clone(spec.Tolerations), func(t corev1.Toleration) bool {
		return slices.ContainsFunc(own, func(o corev1.Toleration) bool { return o.Key == t.Key && o.Effect == t.Effect })
	})...)
}

func tolerationsOf(rule *contract.SteeringRule, keep bool) []corev1.Toleration {
	var seconds *int64
	if !keep {
		seconds = new(int64(math.Ceil(rule.RescheduleAfter.Seconds())))
	}
	return []corev1.Toleration{
		{Key: contract.VirtualTaint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
		{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: seconds},
		{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: seconds},
	}
}
