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
	// watchTrial tells the placer how a pod fares that is not bound yet.
	watchTrial action = "watch the trial"
	// abandon ends a trial that no placer will end.
	abandon action = "abandon"
	// remake deletes a host pod that was lost before it could start.
	remake action = "remake"
	// giveUp ends a pod whose one host node takes no more pods.
	giveUp action = "give up"
	// dismiss finishes deleting a pod that is being placed again.
	dismiss action = "dismiss"
	// conclude ends a home pod whose host pod has gone.
	conclude action = "conclude"
	// rest leaves a pod that is over.
	rest action = "rest"
)

// refusalShown is how long a replica that failed outside the host is kept, to show why.
const refusalShown = 5 * time.Minute

// decide is given a home pod of the link and the link's host pod of its name. Either may be nil.
func decide(in Input, host *corev1.Pod, now time.Time) action {
	home := in.Home
	switch {
	case home == nil, host != nil && (homeUID(host) != home.UID || misplaced(home, host)):
		return evictOrphan
	case in.onTrial() && !hasPlacer(in):
		return abandon
	case host == nil:
		return decideAlone(in, now)
	case home.DeletionTimestamp != nil, cluster.Finished(home) && !cluster.Finished(host):
		return stop
	case cluster.Finished(home):
		return rest
	case spoilt(home, host):
		return remake
	case in.onTrial():
		return watchTrial
	case restorable(in) && (cluster.Finished(host) || host.DeletionTimestamp != nil):
		return replace
	case in.nodeClosed && unschedulable(host):
		return giveUp
	}
	return follow
}

func decideAlone(in Input, now time.Time) action {
	switch home := in.Home; {
	case home.DeletionTimestamp != nil:
		return conclude
	case cluster.Finished(home) && replaceable(home) && (made(home) || now.Sub(home.CreationTimestamp.Time) >= refusalShown):
		return conclude // Its controller would leave it lying there. One that was refused first shows why.
	case cluster.Finished(home):
		return rest
	case home.Status.Reason == contract.PlacingAgain && (made(home) || untracked(home) && !in.onTrial()):
		return dismiss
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

func homeUID(host *corev1.Pod) types.UID {
	return types.UID(host.Annotations[cluster.HomeUIDAnnotation])
}
