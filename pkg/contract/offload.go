package contract

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Offload returns the offload of a home namespace, or nil. What depends on the pod is in OffloadOf.
func (l *Link) Offload(namespace string) *Offload {
	for i := range l.Offloads {
		if l.Offloads[i].Namespace == namespace {
			return &l.Offloads[i]
		}
	}
	return nil
}

// Offload is an OffloadPolicy as it applies to one home namespace on one link, or what SharedOffload makes of several.
type Offload struct {
	Namespace     string `json:"namespace,omitempty"`
	HostNamespace string `json:"hostNamespace,omitempty"`
	Policy        string `json:"policy"`
	// PodSelector is nil for all pods.
	PodSelector       *metav1.LabelSelector `json:"podSelector,omitempty"`
	Placement         Placement             `json:"placement,omitempty"`
	APIAccess         APIAccess             `json:"apiAccess,omitempty"`
	MirrorRBAC        bool                  `json:"mirrorRBAC,omitempty"`
	OnDisconnect      OnDisconnect          `json:"onDisconnect,omitempty"`
	Services          []Service             `json:"services,omitempty"`
	HostServices      []Service             `json:"hostServices,omitempty"`
	HostClaims        []string              `json:"hostClaims,omitempty"`
	Reflect           []ReflectedKind       `json:"reflect,omitempty"`
	HostSchedulerName string                `json:"hostSchedulerName,omitempty"`

	KeepTogether []string `json:"keepTogether,omitempty"`
	// Preference is the host's place in the policy's preferHosts, from 1, or 0 if it has none.
	Preference int `json:"preference,omitempty"`
	// WaitForRoom is nil for the default.
	WaitForRoom *metav1.Duration `json:"waitForRoom,omitempty"`
	// Leaving is true of a namespace that has left Git: it takes no new pods.
	Leaving bool `json:"leaving,omitempty"`

	// Policies holds, in order of precedence, the offload of each policy of a namespace that has several.
	Policies []Offload `json:"policies,omitempty"`
	// Elsewhere is true of one of Policies whose pods may not cross this link. It has only a name and a selector.
	Elsewhere bool `json:"elsewhere,omitempty"`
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

// Placement says where a policy's pods may be scheduled.
type Placement string

// The placements.
const (
	HomeOrHosts Placement = "HomeOrHosts"
	PreferHome  Placement = "PreferHome"
	HostsOnly   Placement = "HostsOnly"
)

// APIAccess names the API server that offloaded pods see.
type APIAccess string

// The API servers.
const (
	APIAccessHome APIAccess = "Home"
	APIAccessHost APIAccess = "Host"
	APIAccessNone APIAccess = "None"
)

// OnDisconnect says what happens to pods while their link is cut.
type OnDisconnect string

// The choices.
const (
	OnDisconnectAuto       OnDisconnect = "Auto"
	OnDisconnectReschedule OnDisconnect = "Reschedule"
	OnDisconnectKeep       OnDisconnect = "Keep"
)

// Keeps reports whether a home pod stays where it is while its link is cut. A
// StatefulSet's pod always does, since a second one would share its identity,
// and so does a DaemonSet's, which has nowhere else to go.
func (d OnDisconnect) Keeps(pod *corev1.Pod) bool {
	if owner := metav1.GetControllerOf(pod); owner != nil && (owner.Kind == "StatefulSet" || owner.Kind == "DaemonSet") {
		return true
	}
	completes := pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	return d == OnDisconnectKeep || d == OnDisconnectAuto && completes
}

// MirroredAccount names the host's account for a home account, under
// APIAccessHost. A mapped namespace's "default" is the host's own, so the home's
// gets a prefix, and so does any name that could be taken for a prefixed one.
func MirroredAccount(name string) string {
	const prefix = "exclave-"
	if name == "" {
		name = "default"
	}
	if name == "default" || strings.HasPrefix(name, prefix) {
		return prefix + name
	}
	return name
}
