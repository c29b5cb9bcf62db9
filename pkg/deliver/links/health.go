package links

import (
	"cmp"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"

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

// HealthOf sums up one link, from its status ConfigMap, which may be nil, and its virtual
// nodes. An agent that is dead or cut off cannot take back its last report.
func HealthOf(stored *corev1.ConfigMap, nodes []*corev1.Node) Health {
	if stored == nil {
		stored = &corev1.ConfigMap{}
	}
	health := Health{HostState: stored.Data[contract.StateKey]}
	if json.Unmarshal([]byte(stored.Data[contract.LinkStatusKey]), &health.LinkStatus) != nil {
		health.LinkStatus = contract.LinkStatus{Message: "its agent has not reported"}
		return health
	}
	var silence corev1.NodeCondition
	for _, node := range nodes {
		for _, condition := range node.Status.Conditions {
			switch {
			case condition.Type != corev1.NodeReady:
			case condition.Status == corev1.ConditionTrue:
				health.ReadyNodes++
			default:
				silence = condition
			}
		}
	}
	if health.Ready && health.ReadyNodes == 0 {
		health.Ready, health.Since = false, silence.LastTransitionTime.Time
		health.Message = fmt.Sprintf("no virtual node is Ready: %s", cmp.Or(silence.Message, "there are none"))
		if silence.Status == corev1.ConditionUnknown {
			health.Message = "its agent has stopped, or cannot reach home"
		}
	}
	return health
}
