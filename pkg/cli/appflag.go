package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

// appFlag is --app. Without it, all Apps and the manifests are chosen.
type appFlag struct{ chosen fleet.AppChoice }

func (f *appFlag) register(cmd *cobra.Command, from *sourceFlags) {
	cmd.Flags().Var(f, "app", "only the App of this `name`, or a Cluster's own \"manifests\"; may be repeated")
	_ = cmd.RegisterFlagCompletionFunc("app", from.completeNames(appNames))
}

func (*appFlag) Type() string     { return "strings" }
func (f *appFlag) String() string { return strings.Join(f.chosen, ",") }

// Set keeps an empty name, so that an unset shell variable does not choose every App.
func (f *appFlag) Set(names string) error {
	f.chosen = append(f.chosen, strings.Split(names, ",")...)
	return nil
}

// check refuses a name that is not among the known ones.
func (f *appFlag) check(known []string) error {
	for _, name := range f.chosen {
		if !slices.Contains(known, name) {
			return fmt.Errorf("the fleet has no App %q%s", name, spelling.Hint(name, known))
		}
	}
	return nil
}

// narrow keeps the clusters that have a chosen App. A choice that leaves none cannot be meant.
func (f *appFlag) narrow(from *fleet.Fleet, clusters []*fleet.Cluster) ([]*fleet.Cluster, error) {
	if err := f.check(appNames(from)); err != nil || f.chosen.Has(fleet.ManifestsApp) {
		return clusters, err
	}
	clusters = slices.DeleteFunc(clusters, func(c *fleet.Cluster) bool {
		return !slices.ContainsFunc(f.chosen, func(app string) bool {
			_, has := from.AppIn(app, c.Name)
			return has
		})
	})
	if len(clusters) == 0 {
		return nil, f.errInNoCluster()
	}
	return clusters, nil
}

func (f *appFlag) errInNoCluster() error {
	return fmt.Errorf("no chosen cluster gets --app %s; `exclave explain --app %s` says where it goes", f, f.chosen[0])
}

// appNames lists all that --app may name.
func appNames(f *fleet.Fleet) []string {
	names := []string{fleet.ManifestsApp}
	for i := range f.Apps {
		names = append(names, f.Apps[i].Name)
	}
	return names
}
