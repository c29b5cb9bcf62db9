package contract

const (
	// SharedLabel is on what the links of a cluster need together, such as the
	// agent's Deployment. It must stay for as long as one of them is leaving.
	SharedLabel = "exclave.dev/shared"
	// ServedByLabel on a home pod holds the ID of the link that runs it. Admission
	// sets it when only one link can, and a link may set it on a pod of its own
	// nodes. The API server then passes over the pod when it checks the link's voucher.
	ServedByLabel = "exclave.dev/served-by"
	// NameLabel selects the pods of Exclave's own workloads.
	NameLabel = "app.kubernetes.io/name"
)

// A cluster has one agent, which serves all the links whose agent runs there.
const (
	// AgentName names its Deployment, account, Service and election Lease.
	AgentName = "exclave-agent"
	// AgentHealthPort serves /healthz and /readyz over HTTP.
	AgentHealthPort = 8081
	// AgentMetricsPort serves /metrics over HTTP.
	AgentMetricsPort = 8080
)

const (
	// WebhookName names the Secret beside the agent in which its replicas share
	// their certificate, and the roles that let them serve a webhook.
	WebhookName = "exclave-webhook"
	// WebhookPort is where the agent listens for admission requests.
	WebhookPort = 9443
	// WebhookNodePort publishes it to homes that run no pods. It lies in the band
	// that Kubernetes keeps for ports that are chosen by hand.
	WebhookNodePort = 30043
)

// WebhookPath is where an agent steers the pods of a home.
func WebhookPath(home string) string { return "/steer/" + home }
