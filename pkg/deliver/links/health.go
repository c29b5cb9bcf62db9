package links

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/report"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// Health is how a link stands, as its home sees it.
type Health struct {
	// LinkStatus is the agent's last report, but Ready only if the link's nodes bear it out.
	contract.LinkStatus
	ReadyNodes int
	// HostState is the host's own state as its agent last brought it home.
	HostState string
}

// HealthOf sums up one link, from its status ConfigMap, which may be nil, and its virtual nodes.
func HealthOf(stored *corev1.ConfigMap, nodes []*corev1.Node) Health {
	if stored == nil {
		stored = &corev1.ConfigMap{}
	}
	health := Health{HostState: stored.Data[contract.StateKey]}
	if json.Unmarshal([]byte(stored.Data[contract.LinkStatusKey]), &health.LinkStatus) != nil {
		health.LinkStatus = contract.LinkStatus{Message: "its agent has not reported"}
		return health
	}
	health.LinkStatus, health.ReadyNodes = report.BorneOut(health.LinkStatus, nodes)
	return health
}
