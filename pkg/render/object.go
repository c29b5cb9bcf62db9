package render

import (
	"encoding/json"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// Object is one Kubernetes object. It stays encoded, because a fleet holds many
// and looks inside few.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Namespace is as the object states it: only a cluster knows a kind's scope.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Generated is true of what Exclave adds, and false of a cluster's own manifests.
	Generated bool `json:"generated,omitempty"`
	// Position is where a manifest came from, for messages.
	Position fleet.Position `json:"position,omitzero"`
	// JSON is the whole object, compact and with its keys sorted.
	JSON json.RawMessage `json:"json"`
}
