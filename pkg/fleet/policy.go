package fleet

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/text"
)

// Policy is an OffloadPolicy: which of a home's pods may run where, and how.
type Policy struct {
	Meta
	Home string `json:"home"`
	// Namespaces holds names and globs.
	Namespaces        []string              `json:"namespaces"`
	PodSelector       *metav1.LabelSelector `json:"podSelector,omitempty"`
	Hosts             *Selector             `json:"hosts,omitempty"`
	Placement         Placement             `json:"placement"`
	PreferHosts       []Selector            `json:"preferHosts,omitempty"`
	WaitForRoom       *metav1.Duration      `json:"waitForRoom,omitempty"`
	KeepTogether      []string              `json:"keepTogether,omitempty"`
	NamespaceMapping  NamespaceMapping      `json:"namespaceMapping"`
	APIAccess         APIAccess             `json:"apiAccess"`
	RBAC              RBAC                  `json:"rbac"`
	OnDisconnect      OnDisconnect          `json:"onDisconnect"`
	RescheduleAfter   metav1.Duration       `json:"rescheduleAfter"`
	Services          []Service             `json:"services,omitempty"`
	HostServices      []Service             `json:"hostServices,omitempty"`
	HostClaims        []string              `json:"hostClaims,omitempty"`
	Reflect           []ReflectedKind       `json:"reflect,omitempty"`
	HostSchedulerName string                `json:"hostSchedulerName,omitempty"`
	// YieldsTo names the policies that take, in some namespace, some of the pods that this one selects.
	YieldsTo []string `json:"yieldsTo,omitempty"`
	// HostsPosition and PlacementPosition are where those fields were written.
	HostsPosition     text.Position `json:"hostsPosition,omitzero"`
	PlacementPosition text.Position `json:"placementPosition,omitzero"`
}

// RBAC says whether a home's rights are mirrored in its hosts, and from where.
type RBAC struct {
	Mirror bool       `json:"mirror"`
	From   RBACSource `json:"from"`
}

// Service names a Service.
type Service struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// ReflectedKind is a kind that is copied to the host, with its status copied back.
type ReflectedKind struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Resource   string `json:"resource"`
}

// Guardrail fails validation when some Apps, or the policies of some namespaces, break its rules.
type Guardrail struct {
	Meta
	Namespaces     []string    `json:"namespaces,omitempty"`
	HomeMustMatch  *Selector   `json:"homeMustMatch,omitempty"`
	HostsMustMatch *Selector   `json:"hostsMustMatch,omitempty"`
	APIAccess      []APIAccess `json:"apiAccess,omitempty"`
	SurviveLossOf  string      `json:"surviveLossOf,omitempty"`
	// RequireServiceAccountFor picks Apps, whatever Namespaces says.
	RequireServiceAccountFor *Selector `json:"requireServiceAccountFor,omitempty"`
	SOPSKeys                 []KeyRule `json:"sopsKeys,omitempty"`
}

// GuardsPolicies reports whether it has a rule for the policies of its namespaces.
func (g *Guardrail) GuardsPolicies() bool {
	return g.HomeMustMatch != nil || g.HostsMustMatch != nil || g.APIAccess != nil || g.SurviveLossOf != ""
}

// Placement says where a policy's pods may be scheduled.
type Placement string

// The placements.
const (
	HomeOrHosts Placement = "HomeOrHosts"
	PreferHome  Placement = "PreferHome"
	HostsOnly   Placement = "HostsOnly"
)

// NamespaceMapping says what a home's namespace is called in a host.
type NamespaceMapping string

// The mappings.
const (
	SameName NamespaceMapping = "SameName"
	Prefixed NamespaceMapping = "Prefixed"
)

// APIAccess names the API server that offloaded pods see.
type APIAccess string

// The API servers.
const (
	APIAccessHome APIAccess = "Home"
	APIAccessHost APIAccess = "Host"
	APIAccessNone APIAccess = "None"
)

// RBACSource says where mirrored rights are read.
type RBACSource string

// The sources.
const (
	RBACFromGit  RBACSource = "Git"
	RBACFromLive RBACSource = "Live"
)

// OnDisconnect says what happens to pods while their link is cut.
type OnDisconnect string

// The choices.
const (
	OnDisconnectAuto       OnDisconnect = "Auto"
	OnDisconnectReschedule OnDisconnect = "Reschedule"
	OnDisconnectKeep       OnDisconnect = "Keep"
)
