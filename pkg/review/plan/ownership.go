package plan

import (
	"cmp"
	"slices"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// ofOwnership says when a Cluster's name comes to mean another cluster, or a cluster gets another name.
func (found *risks) ofOwnership(c *cluster, before, after *fleet.Fleet) {
	if c.after == nil {
		if !slices.ContainsFunc(after.Clusters, func(other fleet.Cluster) bool {
			return before.Cluster(other.Name) == nil && sameAddress(&other, c.before)
		}) {
			found.add(RiskHeld, c.name, "Exclave stops managing %s, and leaves all there as it is. To remove its links first, commit state: Retired.", clustersHere)
		}
		return
	}
	if c.before != nil && contextOf(c.before) == contextOf(c.after) && identity(c.before.KubeconfigSecret) == identity(c.after.KubeconfigSecret) {
		return
	}
	if c.before != nil {
		found.add(RiskOwnership, c.name, "The kubeconfig of %s changes. If it leads to another cluster, that one gets all of these objects, "+
			"and the workloads are left behind in the old cluster: they go on running, and nothing prunes them.", clustersHere)
	}
	const adopt = "It refuses the new name until `exclave apply --adopt`, which prunes nothing that it held. Installed reconcilers then need `exclave install` again."
	others := slices.DeleteFunc(slices.Clone(before.Clusters), func(old fleet.Cluster) bool { return old.Name == c.name })
	if i := slices.IndexFunc(others, func(old fleet.Cluster) bool { return sameAddress(&old, c.after) }); i >= 0 {
		found.add(RiskOwnership, c.name, "The cluster that was %s is renamed to %s. "+adopt, name(others[i].Name), name(c.name))
		return
	}
	// A context is named after its Cluster by default, so the two are often renamed together.
	if c.before == nil && slices.ContainsFunc(others, func(old fleet.Cluster) bool {
		return after.Cluster(old.Name) == nil && !slices.ContainsFunc(after.Clusters, func(now fleet.Cluster) bool { return sameAddress(&old, &now) })
	}) {
		found.add(RiskOwnership, c.name, "A Cluster leaves as %s joins, which may be one cluster that is renamed. If so, it refuses the new name until `exclave apply --adopt`.", clustersHere)
	}
}

func contextOf(c *fleet.Cluster) string { return cmp.Or(c.Context, c.Name) }

func sameAddress(a, b *fleet.Cluster) bool {
	if a.KubeconfigSecret != nil && b.KubeconfigSecret != nil {
		return *a.KubeconfigSecret == *b.KubeconfigSecret
	}
	return contextOf(a) == contextOf(b)
}
