package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/spelling"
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
	_ = cmd.RegisterFlagCompletionFunc("cluster", from.completeClusters)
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

// completeClusters offers the names in a local fleet. It dials no Git server, which would stall the shell.
func (f *sourceFlags) completeClusters(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if from, err := f.open(args); err != nil || from.Remote() {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	f.options.SkipDigest = true
	loaded, err := f.loadQuietly(cmd.Context(), args, f.builder())
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer loaded.Close()
	if loaded.Fleet == nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names := slices.DeleteFunc(clusterNames(loaded.Fleet), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	return names, cobra.ShellCompDirectiveNoFileComp
}

type selectorValue struct{ labels.Selector }

func (*selectorValue) Type() string { return "selector" }

func (v *selectorValue) String() string {
	if v.Selector == nil {
		return ""
	}
	return v.Selector.String()
}

func (v *selectorValue) Set(text string) error {
	selector, err := labels.Parse(text)
	if err != nil {
		return err
	}
	if v.Selector != nil { // a second -l narrows the first
		requirements, _ := v.Requirements()
		selector = selector.Add(requirements...)
	}
	v.Selector = selector
	return nil
}
