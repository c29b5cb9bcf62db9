package fleet

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/object"
)

// ManifestsApp is what users call a Cluster's manifests among its Apps. In an inventory their App is "".
const ManifestsApp = "manifests"

// AppSettings is how one cluster delivers an App, with every default filled in.
// Clusters store it, so that a reconciler with no Git can go on.
type AppSettings struct {
	// Namespace is made if it is missing.
	Namespace      string           `json:"namespace,omitempty"`
	DependsOn      []string         `json:"dependsOn,omitempty"`
	Health         Health           `json:"health"`
	ServiceAccount Account          `json:"serviceAccount,omitzero"`
	Rollout        Rollout          `json:"rollout"`
	Suspend        bool             `json:"suspend,omitempty"`
	Prune          object.PruneMode `json:"prune"`
	Drift          Drift            `json:"drift"`
}

// Health says when an App is healthy.
type Health struct {
	// Wait is false for an App that is Ready as soon as it is written.
	Wait    bool            `json:"wait"`
	Timeout metav1.Duration `json:"timeout"`
	Checks  []HealthCheck   `json:"checks,omitempty"`
}

// HealthCheck judges one kind by CEL expressions. Only Current is required.
type HealthCheck struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Current    string `json:"current"`
	Failed     string `json:"failed,omitempty"`
	InProgress string `json:"inProgress,omitempty"`
}

// Account names a ServiceAccount. The zero value is none.
type Account struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Rollout says how an App's new content goes from wave to wave.
type Rollout struct {
	Soak      metav1.Duration `json:"soak"`
	OnFailure OnFailure       `json:"onFailure"`
}

// OnFailure says what becomes of new content that fails.
type OnFailure string

// The answers to a failure.
const (
	Halt     OnFailure = "Halt"
	Rollback OnFailure = "Rollback"
)
