package plan

import (
	"maps"
	"slices"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// orderWaves says when each changed cluster gets the revision.
func orderWaves(clusters []*cluster) ([]Wave, []Exemption) {
	byWave, byReason := map[int][]string{}, map[string][]string{}
	for _, c := range clusters {
		if c.after == nil {
			continue
		}
		if why := exemption(c.after); why != "" {
			byReason[why] = append(byReason[why], c.name)
		} else {
			byWave[c.after.Wave] = append(byWave[c.after.Wave], c.name)
		}
	}
	waves, exemptions := []Wave{}, []Exemption{}
	for _, wave := range slices.Sorted(maps.Keys(byWave)) {
		waves = append(waves, Wave{wave, byWave[wave]})
	}
	for _, why := range slices.Sorted(maps.Keys(byReason)) {
		exemptions = append(exemptions, Exemption{why, byReason[why]})
	}
	return waves, exemptions
}

func exemption(c *fleet.Cluster) string {
	switch {
	case c.Suspend:
		return "suspended, so nothing is written yet"
	case c.State == fleet.Lost || c.State == fleet.Retired:
		return string(c.State)
	case c.Delivery == fleet.Pull:
		return "Pull, at its own pace"
	default:
		return ""
	}
}
