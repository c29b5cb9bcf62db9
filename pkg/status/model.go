package status

import (
	"context"
	"errors"

	"github.com/exclave-dev/exclave/pkg/object"
)

// Model is a fleet's status that keeps itself current. It is safe for concurrent use, and holds no secret.
// What it returns is shared between callers, who must not change it.
type Model interface {
	// Snapshot returns what is known now, and a channel that closes when that, or a detail that was
	// lately asked for, next changes. It never waits for a cluster or for Git.
	Snapshot() (*Fleet, <-chan struct{})
	// History returns the last contents of an App in a cluster, the newest first. It makes no request.
	History(cluster, app string) []Release
	// Objects returns the objects of an App in a cluster. The first call may wait for the cluster, for under a second.
	Objects(ctx context.Context, cluster, app string) (Objects, error)
	// Workload returns a link's virtual nodes and their pods. It waits as Objects does.
	Workload(ctx context.Context, home, host string) (Workload, error)
}

// ErrNotFound is the only error of a Model: the fleet has no such cluster, App or link.
var ErrNotFound = errors.New("the fleet has no such cluster, App or link")

// Coverage says how much of a detail could be read.
type Coverage struct {
	// Loading is true while the first answer is awaited.
	Loading bool `json:"loading,omitempty"`
	// Missing says in a sentence what could not be read and why, such as a right that the user lacks.
	Missing string `json:"missing,omitempty"`
}

// Objects is an App's objects in one cluster, sorted by group, kind, namespace and name.
type Objects struct {
	Coverage
	Items []Object `json:"items"`
}

// Object is one of an App's objects.
type Object struct {
	object.Ref
	Health ObjectHealth `json:"health"`
	// Message says why it is not Healthy, or why it is left alone.
	Message string `json:"message,omitempty"`
	// Drifted is true when it has changed since Exclave wrote it.
	Drifted bool `json:"drifted,omitempty"`
	// Fields is the drift: From is the cluster's value, and To is Git's. A secret value is "***".
	Fields []object.FieldChange `json:"fields,omitempty"`
	// ChangedBy is the field manager that last wrote a drifted object.
	ChangedBy string `json:"changedBy,omitempty"`
}

// ObjectHealth says in one word how an object stands.
type ObjectHealth string

// The states of an object.
const (
	ObjectHealthy     ObjectHealth = "Healthy"
	ObjectProgressing ObjectHealth = "Progressing"
	ObjectFailed      ObjectHealth = "Failed"
	// ObjectPending has not been written yet, and ObjectMissing was deleted after it had been.
	ObjectPending ObjectHealth = "Pending"
	ObjectMissing ObjectHealth = "Missing"
	// ObjectLeftGit is still in the inventory, and waits to be pruned or is held back.
	ObjectLeftGit ObjectHealth = "LeftGit"
	// ObjectUnknown could not be read.
	ObjectUnknown ObjectHealth = "Unknown"
)

// Workload is what one link runs, as its home shows it.
type Workload struct {
	Coverage
	// Nodes is sorted by name.
	Nodes []NodePods `json:"nodes"`
	// Pods has those that wait first, and is then sorted by namespace and name.
	Pods []Pod `json:"pods"`
}

// NodePods is a virtual node, with a count of its pods that have not ended.
type NodePods struct {
	VirtualNode
	Pods int `json:"pods"`
}
