package steering

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// leaveGangToHost gives the default scheduler a gang's pod that asks for the hosts' scheduler, so
// that home need not run that one. A pod with no PodGroup keeps it: a controller may make one for it.
func leaveGangToHost(rule *contract.SteeringRule, pod *corev1.Pod) {
	if rule.GangScheduler != "" && pod.Spec.SchedulerName == rule.GangScheduler && contract.PodGroupOf(pod) != "" {
		pod.Spec.SchedulerName = corev1.DefaultSchedulerName
	}
}

// celLeaveGangToHost is leaveGangToHost as CEL.
func celLeaveGangToHost(rule *contract.SteeringRule) []string {
	if rule.GangScheduler == "" {
		return nil
	}
	return []string{when(
		fmt.Sprintf("%s.orValue('') == %q && (object.metadata.?annotations[?%q].orValue('') != '' || object.metadata.?labels[?%q].orValue('') != '')",
			get("schedulerName"), rule.GangScheduler, contract.PodGroupAnnotation, contract.PodGroupLabel),
		set("schedulerName", fmt.Sprintf("%q", corev1.DefaultSchedulerName)))}
}
