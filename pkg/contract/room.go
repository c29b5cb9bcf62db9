package contract

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// RoomAnnotation on a virtual node holds its Room as JSON.
	RoomAnnotation = KeyPrefix + "room"
	// RoomVersion is the version of Room that this release writes and reads.
	RoomVersion = 1
)

// Room says what the host nodes behind one virtual node can still take. A node's allocatable
// is a sum, which does not tell whether any one of them fits a pod. It names no host node and no pod of the host's.
type Room struct {
	Version int `json:"version"`
	// Kinds leaves out the host nodes that take no pods.
	Kinds []NodeKind `json:"kinds,omitempty"`
	// Quota is the Peering's. It holds over all the link's virtual nodes together.
	Quota corev1.ResourceList `json:"quota,omitempty"`
	// Used is what this node's counted pods take of Quota, under the same names.
	Used corev1.ResourceList `json:"used,omitempty"`
	// Counted says which of this node's pods have been taken off Kinds and added to Used.
	// A pod that home has not bound never is, even once it has a node in the host.
	Counted CountedPods `json:"counted,omitzero"`
	// Held is what the counted pods request, for each priority that they have at home, lowest first.
	Held []Held `json:"held,omitempty"`
	// PriorityClasses are those that the host lends.
	PriorityClasses []string `json:"priorityClasses,omitempty"`
	// StockOutUntil is set while the host has lately failed to grow. Nothing is Addable meanwhile.
	StockOutUntil time.Time `json:"stockOutUntil,omitzero"`
}

// Held is what preempting the pods of one priority would free, with their number under "pods".
type Held struct {
	Priority  int32               `json:"priority"`
	Resources corev1.ResourceList `json:"resources"`
}

// NodeKind is host nodes that a scheduler cannot tell apart while they are empty.
type NodeKind struct {
	// Labels are those that the virtual node does not show. It leaves out any, such as the hostname, that has many values.
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are those that keep pods off and that the virtual node does not show.
	Taints []corev1.Taint `json:"taints,omitempty"`
	// Whole is what one empty node can give.
	Whole corev1.ResourceList `json:"whole"`
	// Free is what is left of the nodes that exist, or that counted pods are waiting for.
	// Where there are many shapes it understates some, and it never overstates one.
	Free []Shape `json:"free,omitempty"`
	// Addable is how many more nodes, each with Whole free, the host's autoscaler can add.
	Addable int `json:"addable,omitempty"`
}

// Shape is a number of host nodes that each have the same amounts free. A missing resource is zero.
type Shape struct {
	Nodes     int                 `json:"nodes"`
	Resources corev1.ResourceList `json:"resources"`
}

// CountedPods names the pods of a virtual node without listing them all.
type CountedPods struct {
	// BoundBefore covers every pod that was bound to the node before then.
	BoundBefore time.Time `json:"boundBefore,omitzero"`
	// Later holds a digest of the UID of each other counted pod, sorted.
	Later []string `json:"later,omitempty"`
}

// CountPods names the given pods, which are all that a cache shows on one virtual node.
// The result depends on them alone, so it does not change at rest.
func CountPods(pods []*corev1.Pod) CountedPods {
	// cacheLag allows for one namespace's cache being behind another's.
	const cacheLag = 5 * time.Second
	if len(pods) == 0 {
		return CountedPods{}
	}
	last := slices.MaxFunc(pods, func(a, b *corev1.Pod) int { return BoundAt(a).Compare(BoundAt(b)) })
	counted := CountedPods{BoundBefore: BoundAt(last).Add(-cacheLag).UTC()}
	for _, pod := range pods {
		if !BoundAt(pod).Before(counted.BoundBefore) {
			counted.Later = append(counted.Later, podDigest(pod))
		}
	}
	slices.Sort(counted.Later)
	return counted
}

// Has reports whether a pod that is on the Room's node, or on its way there, is counted.
func (c CountedPods) Has(pod *corev1.Pod) bool {
	if pod.Spec.NodeName == "" {
		return false
	}
	_, listed := slices.BinarySearch(c.Later, podDigest(pod))
	return listed || BoundAt(pod).Before(c.BoundBefore)
}

// BoundAt returns when a pod got its node, by the clock of its API server.
func BoundAt(pod *corev1.Pod) time.Time {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionTrue {
			return c.LastTransitionTime.Time
		}
	}
	return pod.CreationTimestamp.Time
}

func podDigest(pod *corev1.Pod) string {
	sum := sha256.Sum256([]byte(pod.UID))
	return base64.RawURLEncoding.EncodeToString(sum[:6])
}

// RoomOf returns a virtual node's Room, and false if it has none that this release can read.
func RoomOf(node *corev1.Node) (Room, bool) {
	var room Room
	if err := json.Unmarshal([]byte(node.Annotations[RoomAnnotation]), &room); err != nil || room.Version != RoomVersion {
		return Room{}, false
	}
	return room, true
}

// String returns the value for RoomAnnotation.
func (r Room) String() string {
	text, _ := json.Marshal(r) // No value of this type fails.
	return string(text)
}
