package contract

// TargetUsage is what others' pods use of each host node, from the agent.
const TargetUsage = "usage"

// MetricsAccount names the account, in a host's Namespace, as which a link's relay reads kubelets' metrics.
func MetricsAccount(id string) string { return "exclave-metrics-" + id }
