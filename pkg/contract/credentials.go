package contract

import (
	"slices"
	"time"
)

// The keys of a link's Secret. Each holds a Credential as JSON. The Secret is
// not rendered: a process that reaches both clusters makes it, and the agent
// renews it.
const (
	HomeCredentialKey = "home"
	HostCredentialKey = "host"
)

const (
	// CredentialLifetime is what a link's token is asked to last.
	CredentialLifetime = 365 * 24 * time.Hour
	// LongestCut is how long a link's token must still be good for when a cut begins.
	LongestCut = 90 * 24 * time.Hour
)

// TokenSecretName names the Secret that holds a token of a link's account, in
// a cluster that caps the lifetime of requested ones.
func TokenSecretName(id string) string { return "exclave-token-of-" + id }

// Credential reaches one cluster as a link's account.
type Credential struct {
	Version int `json:"version"`
	// Endpoints are the kubeconfig's. Those in the link's config come first.
	Endpoints []string `json:"endpoints"`
	// Proxy is the kubeconfig's proxy-url, which may hold a password.
	Proxy      string    `json:"proxy,omitempty"`
	ServerName string    `json:"serverName,omitempty"`
	CA         []byte    `json:"ca,omitempty"`
	Token      string    `json:"token"`
	Issued     time.Time `json:"issued"`
	// Expires is zero for the token of a Secret, which lasts until that is deleted.
	Expires time.Time `json:"expires,omitzero"`
	// AccountUID tells when the account has been made anew, which voids the token.
	AccountUID string `json:"accountUID"`
}

// Outlasts reports whether the token is still good at that time.
func (c Credential) Outlasts(t time.Time) bool { return c.Expires.IsZero() || c.Expires.After(t) }

// APIServiceName is in every API server's certificate, because pods rely on it.
const APIServiceName = "kubernetes.default.svc"

// Supersedes reports whether c's way to a server should replace the held one. An address that may serve only
// where it was found, inside the cluster or on loopback, does not replace one that came from further away.
func (c Credential) Supersedes(held Credential, fromInside bool) bool {
	switch {
	case !slices.Equal(c.CA, held.CA) && !fromInside:
		return true
	case fromInside && held.ServerName != APIServiceName, c.onLoopback() && !held.onLoopback():
		return false
	}
	return !slices.Equal(c.Endpoints, held.Endpoints) || c.Proxy != held.Proxy || c.ServerName != held.ServerName || !slices.Equal(c.CA, held.CA)
}

func (c Credential) onLoopback() bool { return slices.ContainsFunc(c.Endpoints, IsLoopbackURL) }

// Route is one way to an API server. Proxy is empty for a direct one.
type Route struct{ URL, Proxy string }

// Routes lists a Cluster's declared endpoints, and then the credential's. Those are
// also tried without the proxy, which may serve only the machine that had the kubeconfig.
func (c Credential) Routes(declared []string) []Route {
	var routes []Route
	add := func(urls []string, proxy string) {
		for _, server := range urls {
			if route := (Route{server, proxy}); !slices.Contains(routes, route) {
				routes = append(routes, route)
			}
		}
	}
	add(declared, "")
	add(c.Endpoints, c.Proxy)
	add(c.Endpoints, "")
	return routes
}
