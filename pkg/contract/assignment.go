package contract

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A pod that has a choice of hosts tolerates no virtual node until the placer has chosen one.
const (
	// PlacedByLabel marks such a pod. Admission sets it to PolicyValue of the pod's policy.
	PlacedByLabel = KeyPrefix + "placed-by"
	// PlacerGate is the scheduling gate that keeps the home's scheduler from trying the pod first.
	PlacerGate = KeyPrefix + "placer"
	// Unplaced is the value of VirtualTaint that the pod tolerates meanwhile. No node has it.
	Unplaced = "unplaced"
	// SentToLabel holds the ID of the link that may have a host pod for it before it is bound.
	SentToLabel = KeyPrefix + "sent-to"
	// AssignmentAnnotation holds its Assignment as JSON.
	AssignmentAnnotation = KeyPrefix + "assignment"
)

// PolicyValue names a policy in a label's value.
func PolicyValue(policy string) string { return labelValue(policy) }

// Assignment is how far a pod has come on its way to a host. It is all that the placer remembers.
type Assignment struct {
	// Pod tells a pod's own record from one that was copied with its other annotations.
	Pod   types.UID       `json:"pod"`
	State AssignmentState `json:"state"`
	// Node is the virtual node that the pod was sent for. It is set together with SentToLabel.
	Node string `json:"node,omitempty"`
	// Offered names the nodes that the pod was last allowed onto.
	Offered []string `json:"offered,omitempty"`
	// Since is when it was sent, offered or recalled.
	Since time.Time `json:"since,omitzero"`
	// Tried holds when it gave up on each node that it was sent for in vain.
	Tried map[string]time.Time `json:"tried,omitempty"`
}

// AssignmentState is one step of that way.
type AssignmentState string

// The placer sets Sent, Offered and Recalled. The link that the pod was sent to sets the others.
const (
	// Unsent is in no host.
	Unsent AssignmentState = "Unsent"
	// Sent is to be made in a host, where it cannot start until it is bound at home.
	Sent AssignmentState = "Sent"
	// ScheduledInHost has a node in that host.
	ScheduledInHost AssignmentState = "ScheduledInHost"
	// Stuck has waited there for too long, or the host has failed to grow.
	Stuck AssignmentState = "Stuck"
	// Offered tolerates the chosen nodes, and waits for the home's scheduler.
	Offered AssignmentState = "Offered"
	// Recalled is to be removed from the host that it was sent to.
	Recalled AssignmentState = "Recalled"
)

// AssignmentOf returns a pod's Assignment. A pod with none of its own is Unsent.
func AssignmentOf(pod *corev1.Pod) Assignment {
	var a Assignment
	if err := json.Unmarshal([]byte(pod.Annotations[AssignmentAnnotation]), &a); err != nil || a.Pod != pod.UID {
		return Assignment{Pod: pod.UID, State: Unsent}
	}
	return a
}

// String returns the value for AssignmentAnnotation.
func (a Assignment) String() string {
	text, _ := json.Marshal(a) // No value of this type fails.
	return string(text)
}

// SentFor returns the virtual node behind which an unbound pod should have a host pod, or "".
func SentFor(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || pod.Labels[SentToLabel] == "" {
		return ""
	}
	if a := AssignmentOf(pod); a.State != Recalled {
		return a.Node
	}
	return ""
}

// Gated reports whether a pod has PlacerGate.
func Gated(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: PlacerGate})
}

// OtherGates returns a pod's scheduling gates without PlacerGate.
func OtherGates(pod *corev1.Pod) []corev1.PodSchedulingGate {
	return slices.DeleteFunc(slices.Clone(pod.Spec.SchedulingGates), func(gate corev1.PodSchedulingGate) bool { return gate.Name == PlacerGate })
}

// VirtualToleration lets a pod onto the virtual nodes whose VirtualTaint has one value.
func VirtualToleration(value string) corev1.Toleration {
	return corev1.Toleration{Key: VirtualTaint, Operator: corev1.TolerationOpEqual, Value: value, Effect: corev1.TaintEffectNoSchedule}
}
