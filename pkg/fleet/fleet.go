// Package fleet turns a repository's YAML, JSON and CUE files into a validated
// fleet, with its links and offloads resolved. It reads only the files that it
// is given, and reports every mistake at the place where the user wrote it.
//
// Shape and defaults are stated in the schemas module; the types here hold the
// result, with every default filled in.
package fleet

import (
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/text"
)

// Fleet is everything that one repository declares. Each list is sorted by name.
type Fleet struct {
	Meta
	Image            string         `json:"image,omitempty"`
	ImagePullSecrets []string       `json:"imagePullSecrets,omitempty"`
	Notifications    *Notifications `json:"notifications,omitempty"`

	Clusters   []Cluster   `json:"clusters,omitempty"`
	Apps       []App       `json:"apps,omitempty"`
	Peerings   []Peering   `json:"peerings,omitempty"`
	Policies   []Policy    `json:"policies,omitempty"`
	Guardrails []Guardrail `json:"guardrails,omitempty"`

	// Links is sorted by home, then host. A Retired cluster has none.
	Links []Link `json:"links,omitempty"`
}

// Meta is what every document has.
type Meta struct {
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Position    text.Position     `json:"position,omitzero"`
}

// Notifications says where Flux's notification-controller runs.
type Notifications struct {
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
}

// Link is one home and one host, joined by a Peering.
type Link struct {
	Home    string `json:"home"`
	Host    string `json:"host"`
	Peering string `json:"peering"`
	// AgentCluster is where the link's agent runs; empty for an External one.
	AgentCluster string `json:"agentCluster,omitempty"`
	// Policies names the policies whose pods may cross this link.
	Policies []string `json:"policies,omitempty"`
}

// Cluster returns the cluster of that name, or nil.
func (f *Fleet) Cluster(name string) *Cluster { return find(f.Clusters, name) }

// Peering returns the peering of that name, or nil.
func (f *Fleet) Peering(name string) *Peering { return find(f.Peerings, name) }

// Policy returns the offload policy of that name, or nil.
func (f *Fleet) Policy(name string) *Policy { return find(f.Policies, name) }

func (m Meta) name() string { return m.Name }

func find[T interface{ name() string }](sorted []T, name string) *T {
	i, found := slices.BinarySearchFunc(sorted, name, func(item T, name string) int {
		return strings.Compare(item.name(), name)
	})
	if !found {
		return nil
	}
	return &sorted[i]
}
