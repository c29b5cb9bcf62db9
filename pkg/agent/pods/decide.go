package pods

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// action is the next thing to do about a pod.
type action string

const (
	// evictOrphan removes what the host has for a home pod that is no more.
	evictOrphan action = "evict the orphan"
	// create makes the host pod, for the first time or to restore it.
	create action = "create"
	// follow carries changes to the host, and status home.
	follow action = "follow"
	// stop deletes the host pod.
	stop action = "stop"
	// replace deletes a host pod that is to be restored.
	replace action = "replace"
	// giveUp fails a pod that the host has not found room for.
	giveUp action = "give up"
	// conclude ends a home pod whose host pod has gone.
	conclude action = "conclude"
	// rest leaves a pod that is over.
	rest action = "rest"
)

// roomTimeout is how long a pod waits for room on one of the nodes behind its virtual node.
const roomTimeout = 5 * time.Minute

// decide is given a home pod of the link and the link's host pod of its name. Either may be nil.
func decide(in Input, host *corev1.Pod, now time.Time) action {
	home := in.Home
	switch {
	case home == nil, host != nil && homeUID(host) != home.UID:
		return evictOrphan
	case host == nil:
		return decideAlone(in, now)
	case home.DeletionTimestamp != nil, cluster.Finished(home) && !cluster.Finished(host):
		return stop
	case cluster.Finished(home):
		return rest
	case restorable(in) && (cluster.Finished(host) || host.DeletionTimestamp != nil):
		return replace
	}
	if deadline, waiting := roomDeadline(in, host); waiting && !now.Before(deadline) {
		return giveUp
	}
	return follow
}

func decideAlone(in Input, now time.Time) action {
	switch home := in.Home; {
	case home.DeletionTimestamp != nil:
		return conclude
	case cluster.Finished(home) && replaceable(home) && (made(home) || now.Sub(home.CreationTimestamp.Time) >= roomTimeout):
		return conclude // Its controller would leave it lying there. One that was refused first shows why.
	case cluster.Finished(home):
		return rest
	case !made(home), restorable(in):
		return create
	}
	// A host pod that vanished may have done its work.
	return conclude
}

// restorable is true of a pod that is meant to run for ever, and to stay in its host.
func restorable(in Input) bool {
	spec := &in.Home.Spec
	return in.Offload != nil && in.Offload.OnDisconnect.Keeps(in.Home) && !in.nodeClosed &&
		spec.RestartPolicy == corev1.RestartPolicyAlways && spec.ActiveDeadlineSeconds == nil
}

// replaceable is true of a pod whose controller makes another as soon as it ends.
func replaceable(home *corev1.Pod) bool {
	return home.Spec.RestartPolicy == corev1.RestartPolicyAlways && ownerKind(home) != ""
}

// roomDeadline applies only where home chose the node. Where a host's scheduler is
// the only one, or has queues of its own, waiting is what the user expects.
func roomDeadline(in Input, host *corev1.Pod) (time.Time, bool) {
	scheduled := condition(&host.Status, corev1.PodScheduled)
	if in.nodeClosed && host.Spec.NodeName == "" && scheduled.Reason == corev1.PodReasonUnschedulable {
		return time.Time{}, true
	}
	waiting := host.Spec.NodeName == "" && scheduled.Reason == corev1.PodReasonUnschedulable && in.Home.Status.Phase == corev1.PodPending &&
		in.Link.Scheduling != contract.SchedulingHost && in.Offload != nil && in.Offload.HostSchedulerName == ""
	return scheduled.LastTransitionTime.Add(roomTimeout), waiting
}

func homeUID(host *corev1.Pod) types.UID {
	return types.UID(host.Annotations[cluster.HomeUIDAnnotation])
}
