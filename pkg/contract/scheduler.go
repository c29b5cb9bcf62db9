package contract

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// HostScheduler is the schedulerName that admission gives a pod under SchedulingHost, so
// that no scheduler at home takes it. A name of the pod's own follows it, after a dot.
const HostScheduler = "exclave-host"

// ForHostScheduler reports whether a pod's schedulerName leaves it to the host.
func ForHostScheduler(name string) bool {
	return name == HostScheduler || strings.HasPrefix(name, HostScheduler+".")
}

// SchedulerAtHome returns the schedulerName that leaves a pod to the host.
func SchedulerAtHome(name string) string {
	switch {
	case ForHostScheduler(name):
		return name
	case name == "" || name == corev1.DefaultSchedulerName:
		return HostScheduler
	}
	return HostScheduler + "." + name
}

// SchedulerInHost undoes SchedulerAtHome.
func SchedulerInHost(name string) string {
	if name == HostScheduler {
		return corev1.DefaultSchedulerName
	}
	return strings.TrimPrefix(name, HostScheduler+".")
}
