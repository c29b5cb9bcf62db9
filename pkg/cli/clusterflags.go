package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

// clusterFlags choose some of a fleet's clusters. With neither flag, all are chosen.
type clusterFlags struct {
	names    []string
	selector selectorValue
}

// register adds the flags. The cluster names that a shell completes come from the source.
func (f *clusterFlags) register(cmd *cobra.Command, from *sourceFlags) {
	cmd.Flags().StringSliceVar(&f.names, "cluster", nil, "only the cluster of this `name`; may be repeated")
	cmd.Flags().VarP(&f.selector, "selector", "l", "only the clusters whose labels match, such as tier=store")
	_ = cmd.RegisterFlagCompletionFunc("cluster", from.completeNames(clusterNames))
	_ = cmd.RegisterFlagCompletionFunc("selector", cobra.NoFileCompletions)
}

// named reports whether --cluster names a cluster, as a Pull cluster must be to be dialled.
func (f *clusterFlags) named(name string) bool { return slices.Contains(f.names, name) }

// matches reports whether a cluster passes both flags.
func (f *clusterFlags) matches(c *fleet.Cluster) bool {
	return (len(f.names) == 0 || f.named(c.Name)) &&
		(f.selector.Selector == nil || f.selector.Matches(labels.Set(c.Labels)))
}

// choose returns the matching clusters by name. A choice that cannot be meant is an error.
func (f *clusterFlags) choose(from *fleet.Fleet) ([]*fleet.Cluster, error) {
	for _, name := range f.names {
		if from.Cluster(name) == nil {
			return nil, fmt.Errorf("the fleet has no cluster %q%s", name, spelling.Hint(name, clusterNames(from)))
		}
	}
	var chosen []*fleet.Cluster
	for i := range from.Clusters {
		if f.matches(&from.Clusters[i]) {
			chosen = append(chosen, &from.Clusters[i])
		}
	}
	if len(chosen) == 0 && f.selector.Selector != nil {
		return nil, fmt.Errorf("no cluster matches -l %s", f.selector.String())
	}
	return chosen, nil
}

func clusterNames(f *fleet.Fleet) []string {
	names := make([]string, len(f.Clusters))
	for i, cluster := range f.Clusters {
		names[i] = cluster.Name
	}
	return names
}

// chooseReachable is choose without the Pull clusters that --cluster does not name.
func (f *clusterFlags) chooseReachable(from *fleet.Fleet) ([]*fleet.Cluster, error) {
	chosen, err := f.choose(from)
	return slices.DeleteFunc(chosen, func(c *fleet.Cluster) bool { return c.Delivery == fleet.Pull && !f.named(c.Name) }), err
}
