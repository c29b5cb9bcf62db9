package plan

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// Input is two revisions of a repository.
type Input struct {
	// Base is nil when the change brings the first fleet. Its fleet may be invalid.
	Base     *build.Repository
	BaseName string
	// Head has a valid fleet.
	Head *build.Repository
	// Chosen picks the clusters to plan for.
	Chosen func(*fleet.Cluster) bool
	// Apps picks the Apps. What is about no App, such as links, counts as the manifests'.
	Apps fleet.AppChoice
}

// Compare plans a change. The problems are Head's; with an error among them there is no plan.
func Compare(ctx context.Context, in Input) (*Plan, fleet.Problems, error) {
	before, after := &fleet.Fleet{}, in.Head.Fleet
	var found risks
	if in.Base != nil && in.Base.Fleet != nil {
		before = in.Base.Fleet
	} else if in.Base != nil {
		found.add(RiskBase, "", "The fleet at %s does not validate (%s), so all is shown as new, and what is pruned is not shown.",
			name(in.BaseName), name(firstError(in.Base.Problems)))
	}
	renamed := findRenames(before, after)
	in.Apps = renamed.choice(in.Apps)
	clusters := pairClusters(before, after, in.Chosen)
	problems, err := compareClusters(ctx, in, clusters, renamed)
	if err != nil || problems.HasErrors() {
		return nil, problems, err
	}
	var reachBefore reaches
	reachAfter, err := findReaches(ctx, in.Head)
	if err == nil && len(before.Clusters) > 0 {
		reachBefore, err = findReaches(ctx, in.Base)
	}
	if err != nil {
		return nil, nil, err
	}

	p := &Plan{Base: in.BaseName, Fleet: compareDocuments(before, after, renamed, in.Apps)}
	changed := slices.DeleteFunc(slices.Clone(clusters), func(c *cluster) bool { return len(c.groups) == 0 })
	p.Unchanged, p.Groups = len(clusters)-len(changed), groupClusters(changed, after, before)
	p.Waves, p.OutsideWaves = orderWaves(changed)

	planned := map[string]bool{}
	for _, c := range clusters {
		planned[c.name] = true
	}
	if in.Apps.Has(fleet.ManifestsApp) {
		found.ofDocuments(before, after, p.Fleet)
		found.ofReaches(reachBefore, reachAfter, after, planned)
	}
	hosts := map[string]bool{}
	for _, link := range before.Links {
		hosts[link.Host] = true
	}
	for _, c := range changed {
		if in.Apps.Has(fleet.ManifestsApp) {
			found.ofOwnership(c, before, after)
			found.ofCluster(c, hosts[c.name])
			found.ofPriorityClasses(c)
		}
		if c.after != nil {
			found.ofApps(c)
			found.ofGateways(c)
			found.ofRights(c)
			found.ofData(c)
			found.ofObjects(c)
		}
	}
	p.Risks = found.list()
	return p, problems, nil
}

func pairClusters(before, after *fleet.Fleet, chosen func(*fleet.Cluster) bool) []*cluster {
	var names []string
	for _, f := range []*fleet.Fleet{before, after} {
		for i := range f.Clusters {
			if chosen(&f.Clusters[i]) {
				names = append(names, f.Clusters[i].Name)
			}
		}
	}
	slices.Sort(names)
	var clusters []*cluster
	for _, name := range slices.Compact(names) {
		clusters = append(clusters, &cluster{name: name, before: before.Cluster(name), after: after.Cluster(name)})
	}
	return clusters
}

// compareClusters fills in each cluster's changes. It holds only a few clusters' objects at a time.
func compareClusters(ctx context.Context, in Input, clusters []*cluster, renamed renames) (fleet.Problems, error) {
	problems := make([]fleet.Problems, len(clusters))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, c := range clusters {
		group.Go(func() (err error) {
			problems[i], err = c.compare(ctx, in, renamed)
			if err != nil {
				return fmt.Errorf("planning for %s: %w", c.name, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(problems...), err
}
