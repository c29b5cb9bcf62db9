package fleet

import (
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text"
)

// NewestKubernetes is the version that charts see in a Cluster that names none.
const NewestKubernetes = "1.34.0"

// Cluster is one Kubernetes cluster of the fleet.
type Cluster struct {
	Meta
	Context           string            `json:"context"`
	KubeconfigSecret  *SecretKey        `json:"kubeconfigSecret,omitempty"`
	Delivery          Delivery          `json:"delivery"`
	Endpoints         []string          `json:"endpoints,omitempty"`
	Address           string            `json:"address,omitempty"`
	Manifests         []Manifest        `json:"manifests,omitempty"`
	Patches           []Patch           `json:"patches,omitempty"`
	Variables         map[string]string `json:"variables,omitempty"`
	KubernetesVersion string            `json:"kubernetesVersion"`
	APIVersions       []string          `json:"apiVersions,omitempty"`
	PodCIDRs          []string          `json:"podCIDRs,omitempty"`
	ClusterDomain     string            `json:"clusterDomain"`
	RunsPods          bool              `json:"runsPods"`
	Admission         Admission         `json:"admission"`
	Hosting           Hosting           `json:"hosting"`
	State             State             `json:"state"`
	Wave              int               `json:"wave"`
	Suspend           bool              `json:"suspend"`
	Drift             Drift             `json:"drift"`
	Prune             object.PruneMode  `json:"prune"`
	// StatePosition is where State was written.
	StatePosition text.Position `json:"statePosition,omitzero"`
}

// SecretKey names a kubeconfig in a Secret. An empty Key means the usual ones.
type SecretKey struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Key       string `json:"key,omitempty"`
}

// Manifest is a file, folder or kustomization, by its clean path from the repository root.
type Manifest struct {
	Path     string        `json:"path"`
	Position text.Position `json:"position,omitzero"`
}

// Patch is a kustomize patch: its text, or its path from the repository root.
type Patch struct {
	Patch    string        `json:"patch,omitempty"`
	Path     string        `json:"path,omitempty"`
	Target   *Target       `json:"target,omitempty"`
	Position text.Position `json:"position,omitzero"`
}

// Target picks objects as a kustomize patch's target does.
type Target struct {
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	Name               string `json:"name,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}

// Hosting is a cluster's terms as a host.
type Hosting struct {
	PodSecurity  string   `json:"podSecurity"`
	ClusterRoles []string `json:"clusterRoles,omitempty"`
	StorageClass string   `json:"storageClass,omitempty"`
	// StorageClasses are those that a home's claim may name.
	StorageClasses []string `json:"storageClasses,omitempty"`
	// PriorityClasses are those that a home's pod may name.
	PriorityClasses []string `json:"priorityClasses,omitempty"`
	// Namespaces holds names and globs of the host's own namespaces that a link may use.
	Namespaces []string `json:"namespaces,omitempty"`
}

// Drift says what to do about changes that did not come from Git.
type Drift struct {
	Mode   DriftMode    `json:"mode"`
	Ignore []IgnoreRule `json:"ignore,omitempty"`
}

// IgnoreRule leaves the fields at Paths, which are JSON pointers, to others.
// With no Target it covers every object.
type IgnoreRule struct {
	Target *Target  `json:"target,omitempty"`
	Paths  []string `json:"paths"`
}

// Delivery says who dials a cluster.
type Delivery string

// The deliveries.
const (
	Push Delivery = "Push"
	Pull Delivery = "Pull"
)

// Admission says how a home's pods are steered to virtual nodes.
type Admission string

// The forms of admission.
const (
	AdmissionWebhook Admission = "Webhook"
	AdmissionPolicy  Admission = "Policy"
)

// State is a cluster's place in its life as a host.
type State string

// The states.
const (
	Active   State = "Active"
	Cordoned State = "Cordoned"
	Draining State = "Draining"
	Lost     State = "Lost"
	Retired  State = "Retired"
)

// DriftMode says whether drift is repaired.
type DriftMode string

// The drift modes.
const (
	DriftRepair DriftMode = "Repair"
	DriftReport DriftMode = "Report"
)
