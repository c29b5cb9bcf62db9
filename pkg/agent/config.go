package agent

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

func parseConfig(source *corev1.ConfigMap) (*contract.Link, error) {
	config := &contract.Link{}
	if err := json.Unmarshal([]byte(source.Data[contract.LinkKey]), config); err != nil {
		return nil, fmt.Errorf("reading %s: %w", contract.LinkKey, err)
	}
	if config.Version != contract.LinkVersion {
		return nil, fmt.Errorf("it has version %d and this agent reads version %d; use the reconciler's image", config.Version, contract.LinkVersion)
	}
	if source.Name != contract.LinkName(config.ID) {
		return nil, fmt.Errorf("it holds the config of link %q", config.ID)
	}
	return config, nil
}

// serves tells this agent's links from others': a home also holds its External ones.
func (a *agent) serves(config *contract.Link) bool {
	if a.External == nil {
		return config.Agent.RunIn != contract.RunInExternal
	}
	return config.Agent.RunIn == contract.RunInExternal && config.Peering == a.External.Peering
}
