package contract

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// SteeringConfig is ConfigLabel's value on a ConfigMap that holds a Steering.
	SteeringConfig = "steering"
	// SteeringKey holds a Steering as JSON.
	SteeringKey = "steering.json"
	// SteeringVersion is the version of Steering that this release writes and reads.
	SteeringVersion = 1
)

// SteeringName names the ConfigMap of a home's webhook, beside the agent that serves it.
func SteeringName(home string) string { return "exclave-steering-" + home }

// Steering is all that admission knows of the fleet about one home.
type Steering struct {
	Version int    `json:"version"`
	Home    string `json:"home"`
	// Link is the ID of the link whose credentials write the CA bundle at home. It
	// is empty when the webhook runs there, under the agent's own account.
	Link string `json:"link,omitempty"`
	// External is true when that link's agent is External. Its address is not in
	// Git, so it fills in the home's webhooks itself.
	External bool `json:"external,omitempty"`
	// Address is where a home that runs no pods finds the webhook's node port.
	Address string `json:"address,omitempty"`
	// Optional is true when the webhook runs in a host, whose loss must not stop the home's pods.
	Optional bool `json:"optional,omitempty"`
	// Rules is in order of precedence: a pod gets the first that covers and selects it.
	Rules []SteeringRule `json:"rules,omitempty"`
}

// SteeringRule is an OffloadPolicy as admission sees it.
type SteeringRule struct {
	Policy string `json:"policy"`
	// Namespaces is sorted, and holds no globs.
	Namespaces []string `json:"namespaces"`
	// Globs also cover the namespaces that no render has seen yet, if their names have at
	// most LongestMatch characters. A longer one could have no namespace in a host.
	Globs           []string              `json:"globs,omitempty"`
	LongestMatch    int                   `json:"longestMatch,omitempty"`
	PodSelector     *metav1.LabelSelector `json:"podSelector,omitempty"`
	Placement       Placement             `json:"placement"`
	KeepTogether    []string              `json:"keepTogether,omitempty"`
	OnDisconnect    OnDisconnect          `json:"onDisconnect"`
	RescheduleAfter metav1.Duration       `json:"rescheduleAfter"`
	Scheduling      Scheduling            `json:"scheduling"`
	// GangScheduler is the hostSchedulerName of a policy whose pods never run at home.
	GangScheduler string `json:"gangScheduler,omitempty"`
	// YieldsTo names the earlier rules that may take some of its pods.
	YieldsTo []string `json:"yieldsTo,omitempty"`
	// Placing is empty if none of its pods has a choice of hosts.
	Placing Placing `json:"placing,omitempty"`
	// ServedBy is the value for ServedByLabel, when it is known in advance.
	ServedBy string `json:"servedBy,omitempty"`
}
