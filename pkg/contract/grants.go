package contract

// GrantsName names the ConfigMap, in a host's Namespace, that says which
// namespaces a link has there.
func GrantsName(id string) string { return "exclave-namespaces-" + id }

const (
	// GrantsKey holds Grants as JSON.
	GrantsKey = "namespaces.json"
	// GrantsVersion is the version of Grants that this release writes and reads.
	GrantsVersion = 1

	// HostOwnedLabel is on a namespace of the host's own that hosting.namespaces lets a link use.
	HostOwnedLabel = "exclave.dev/host-owned"
	// MinimumSecurityAnnotation on such a namespace holds the Pod Security level that
	// it must have at least. A stricter level in the host is left as it is.
	MinimumSecurityAnnotation = "exclave.dev/minimum-pod-security"
)

// Grants is a host's own record of a link's namespaces, by their names in the host.
// It can differ from the link's config, which another cluster may have applied at another time.
type Grants struct {
	Version int `json:"version"`
	// Mapped is sorted.
	Mapped []string `json:"mapped,omitempty"`
	// Leaving lists the namespaces in which the link keeps its rights until its pods have gone.
	Leaving []string `json:"leaving,omitempty"`
	// Refused says why the link does not get a namespace, and what to do.
	Refused map[string]string `json:"refused,omitempty"`
}

// HostsOwnAdvice says what to do about a namespace that the host uses itself.
func HostsOwnAdvice(host string) string {
	return "to share it, Secrets included, add it to hosting.namespaces of Cluster " + host + "; otherwise rename it at home, or change the policy's namespaceMapping"
}
