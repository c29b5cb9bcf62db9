package links

import (
	"slices"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/object"
)

// MarkLost returns a cluster's objects as they render once a host is Lost, without building them again.
func MarkLost(objects []object.Object, cluster, host string) []object.Object {
	marked := slices.Clone(objects)
	for i, o := range marked {
		if o.Kind == "Node" && marksOf(o).link == contract.LinkID(cluster, host) {
			o = setField(o, true, "spec", "unschedulable")
		}
		marked[i] = editConfig(o, func(config *contract.Link) bool {
			changes := config.Host.Name == host && config.Host.State != contract.Lost
			config.Host.State = contract.Lost
			return changes
		})
	}
	return marked
}
