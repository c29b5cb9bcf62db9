package contract

import "time"

// The keys of a link's Secret. Each holds a Credential as JSON. The Secret is
// not rendered: a process that reaches both clusters makes it, and the agent
// renews it.
const (
	HomeCredentialKey = "home"
	HostCredentialKey = "host"
)

// CredentialLifetime is what a link's token is asked to last, so that it outlives a long cut.
const CredentialLifetime = 365 * 24 * time.Hour

// Credential reaches one cluster as a link's account.
type Credential struct {
	Version int `json:"version"`
	// Endpoints are the kubeconfig's. Those in the link's config come first.
	Endpoints  []string  `json:"endpoints"`
	ServerName string    `json:"serverName,omitempty"`
	CA         []byte    `json:"ca,omitempty"`
	Token      string    `json:"token"`
	Issued     time.Time `json:"issued"`
	Expires    time.Time `json:"expires"`
	// AccountUID tells when the account has been made anew, which voids the token.
	AccountUID string `json:"accountUID"`
}
