package contract

// A cluster has one agent, which serves all the links whose agent runs there.
const (
	// AgentName names its Deployment, account, Service and election Lease.
	AgentName = "exclave-agent"
	// AgentHealthPort serves /healthz and /readyz over HTTP.
	AgentHealthPort = 8081
	// AgentMetricsPort serves /metrics over HTTP.
	AgentMetricsPort = 8080
)
