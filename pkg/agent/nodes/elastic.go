package nodes

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// isDevice is true of an extended resource, such as a GPU.
func isDevice(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

// autoscaled reports whether a host node looks like those that the autoscaler adds, so that a
// system node beside them does not count towards maxNodes. Users round a node's size, so half of it will do.
func autoscaled(elastic *contract.Elastic, node *corev1.Node) bool {
	hasDevices, bigEnough := false, true
	for name, stated := range elastic.NodeCapacity {
		has := node.Status.Capacity[name]
		switch {
		case isDevice(name) && stated.Sign() > 0:
			if has.IsZero() {
				return false
			}
			hasDevices = true
		case name == corev1.ResourceCPU || name == corev1.ResourceMemory:
			bigEnough = bigEnough && 2*has.AsApproximateFloat64() >= stated.AsApproximateFloat64()
		}
	}
	return hasDevices || bigEnough
}

// addable returns how many more nodes a group may get. One that is still starting, or is being
// removed, gives nothing yet and so is among them: what the group offers never dips while the host scales.
func addable(config *contract.Link, group Group) int {
	elastic := config.ElasticOf(group.Name)
	if elastic == nil || !group.stockOutUntil.IsZero() {
		return 0
	}
	left := int(elastic.MaxNodes)
	for _, node := range group.Members {
		inUse := func(pair link.Pair) bool { return pair.Host.NodeName == node.Name && !pair.Host.Finished }
		if autoscaled(elastic, node) && (takesPods(config, node) || node.Spec.Unschedulable || slices.ContainsFunc(group.pods, inUse)) {
			left--
		}
	}
	return max(left, 0)
}

// stockOutUntil returns when an elastic node offers to grow again, or zero if it does now.
// The node's Room remembers what an earlier leader saw.
func stockOutUntil(config *contract.Link, node *corev1.Node, recorded, now time.Time) time.Time {
	if config.ElasticOf(node.Name) == nil {
		return time.Time{}
	}
	room, _ := contract.RoomOf(node)
	for _, until := range []time.Time{room.StockOutUntil, recorded} {
		if until.After(now) {
			return until
		}
	}
	return time.Time{}
}

// HasStandingNode reports whether a host has a node that takes pods and that is not one of the link's elastic ones.
func HasStandingNode(config *contract.Link, hostNodes []*corev1.Node) bool {
	elastic := map[string]bool{}
	for _, group := range Groups(config, hostNodes) {
		if e := config.ElasticOf(group.Name); e != nil {
			for _, node := range group.Members {
				elastic[node.Name] = elastic[node.Name] || autoscaled(e, node)
			}
		}
	}
	return slices.ContainsFunc(hostNodes, func(node *corev1.Node) bool { return !elastic[node.Name] && takesPods(config, node) })
}
