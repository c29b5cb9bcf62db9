package contract

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Offloaded is a condition on a home pod. True records that its host pod was made and
// may start, and never changes back. False says why that is not so yet.
const Offloaded corev1.PodConditionType = KeyPrefix + "Offloaded"

// PlacingAgain is the reason of a pod that is leaving a host in which it has not started.
const PlacingAgain = "PlacingAgain"

// The API groups whose PodGroups tell the placer the size of a group.
const (
	VolcanoGroup      = "scheduling.volcano.sh"
	CoschedulingGroup = "scheduling.x-k8s.io"
)

// Placing says which of a policy's pods admission hands to the placer.
type Placing string

// The choices. The zero value leaves every pod to the home's scheduler.
const (
	// PlaceGroups is for a policy whose other pods have no choice to make.
	PlaceGroups Placing = "Groups"
	// PlaceAll holds each pod at PlacerGate.
	PlaceAll Placing = "All"
	// PlaceAfterHome lets the home's scheduler try its real nodes first. A group cannot use those, and is held.
	PlaceAfterHome Placing = "AfterHome"
)

// Policies returns the PolicyValue of each policy whose pods may cross the link.
func (l *Link) Policies() map[string]bool {
	policies := map[string]bool{}
	for i := range l.Offloads {
		for _, carried := range l.Offloads[i].Carried() {
			policies[PolicyValue(carried.Policy)] = true
		}
	}
	return policies
}

// policyLabelValue is the value of the offload's PolicyLabel on the link's nodes.
func (o *Offload) policyLabelValue() string {
	if o.Preference == 0 {
		return "true"
	}
	return strconv.Itoa(o.Preference)
}

// virtualTaintValue tells a link's nodes apart, so that a pod can be made to tolerate one. A host's
// PerNode nodes share theirs, as the home's scheduler sees their real sizes.
func (l *Link) virtualTaintValue(node string) string {
	if l.Nodes.Mode == NodesPerNode {
		node = AggregateNodeName(l.Host.Name)
	}
	return labelValue(node)
}

// LinkOfVolume returns the link in a VolumeName, or "" for any other name.
func LinkOfVolume(name string) string {
	if _, link, named := strings.Cut(name, "."); named && strings.HasPrefix(name, VolumePrefix) {
		return link
	}
	return ""
}
