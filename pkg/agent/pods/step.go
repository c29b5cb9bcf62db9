// Package pods runs a link's home pods in its host. Translation and the merging
// of status are pure functions; a thin controller decides what to do, and does it.
//
// A pod runs once. Pods are matched by UID, a host pod cannot vanish before its
// home pod records that it was made, the host refuses a pod that arrives late, and
// nothing is concluded from an absence in a cache until the API server has confirmed it.
package pods

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Input is all that a host pod is made from.
type Input struct {
	Link    *contract.Link
	Offload *contract.Offload
	Home    *corev1.Pod
	// Node is the home pod's virtual node. It is nil until the host has scheduled
	// a pod under scheduling: Host. For a pod on trial it is the node that the placer has in mind.
	Node *corev1.Node

	// nodeClosed is true when the one host node that the pod may use is cordoned or deleted.
	nodeClosed bool
	// cordoned names the virtual nodes that an unbound pod must keep off, sorted.
	cordoned []string
}

// Step adds to what a pod gets in the host, such as its way to an API server.
// Either function may be nil. Both are called concurrently for different pods.
// A *link.Refusal is shown on the home pod; any error is tried again.
type Step struct {
	// Prepare makes what the host pod needs. It runs before the pod is created.
	Prepare func(context.Context, Input) error
	// Translate changes the host pod after Translate has made it. It runs after
	// Prepare, and again, alone, whenever a running pod gains an ephemeral
	// container or is stored for restoring. It must not block.
	Translate func(in Input, host *corev1.Pod) error
}
