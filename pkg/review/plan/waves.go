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
		if why := c.exemption(); why != "" {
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

func (c *cluster) exemption() string {
	switch {
	case c.after.Suspend:
		return "suspended, so nothing is written yet"
	case !slices.ContainsFunc(c.groups, func(g Group) bool { return !g.Suspended }):
		return "the Apps that change are suspended"
	case c.after.State == fleet.Lost || c.after.State == fleet.Retired:
		return string(c.after.State)
	case c.after.Delivery == fleet.Pull:
		return "Pull, at its own pace"
	default:
		return ""
	}
}
