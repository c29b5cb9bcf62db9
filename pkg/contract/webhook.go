package contract

const (
	// WebhookName names the Secret beside the agent in which its replicas share
	// their certificate, and the roles that let them serve a webhook.
	WebhookName = "exclave-webhook"
	// WebhookPort is where an agent's pod listens for admission requests. A private GKE
	// control plane can dial only this and KubeletPort.
	WebhookPort = 443
	// ExternalWebhookPort is the default of --webhook-port, which needs no privilege.
	ExternalWebhookPort = 9443
	// WebhookNodePort publishes it to homes that run no pods. It lies in the band
	// that Kubernetes keeps for ports that are chosen by hand.
	WebhookNodePort = 30043
)

// WebhookPath is where an agent steers the pods of a home.
func WebhookPath(home string) string { return "/steer/" + home }

// ConfigurationName names the home's MutatingWebhookConfiguration. An External
// agent's has a name of its own: applying cannot remove the entries that the
// agent wrote, so when the webhook moves, that object is pruned whole.
func (s *Steering) ConfigurationName() string {
	if s.External {
		return WebhookName + "-external"
	}
	return WebhookName
}
