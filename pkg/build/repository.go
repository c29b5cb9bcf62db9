package build

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/pkg/render/sizes"
)

// Repository is one checkout. Its methods are safe for concurrent use. What it
// returns is shared with the cache, so the fleet and the objects' JSON are read-only.
type Repository struct {
	// Fleet is nil when Problems has errors.
	Fleet    *fleet.Fleet
	Problems fleet.Problems

	builder    *Builder
	tree       *files.Tree
	closed     sync.Once
	paths      once[*builtPath]
	patchFiles once[patchText]
	// lent holds the manifests that other clusters' renders read.
	lent once[*ownManifests]
	// held is the size of the objects in paths, and of heldCopies.
	held atomic.Int64

	mu         sync.Mutex
	heldCopies map[patchKey]bool
}

// Close lets go of the checkout.
func (r *Repository) Close() error {
	r.closed.Do(func() {
		r.tree.Close()
		if r.builder.open.Add(-1) == 0 {
			r.builder.children.endIdle()
		}
	})
	return nil
}

// Manifests returns a cluster's own manifests, patched, without Exclave's marks.
func (r *Repository) Manifests(ctx context.Context, cluster string) ([]object.Object, fleet.Problems, error) {
	c, err := r.cluster(cluster)
	if err != nil {
		return nil, nil, err
	}
	own, err := r.lent.get(ctx, cluster, func() (*ownManifests, error) { return r.ownManifests(ctx, c) })
	if err != nil {
		return nil, nil, err
	}
	return own.objects, own.problems, nil
}

// Render returns all of a cluster's objects: its manifests and what Exclave
// generates, patched. When the problems hold an error there are no objects.
func (r *Repository) Render(ctx context.Context, cluster string, live render.Snapshot) ([]object.Object, fleet.Problems, error) {
	c, err := r.cluster(cluster)
	if err != nil {
		return nil, nil, err
	}
	// Manifests are patched before anything is generated from them, so that a
	// mirror never holds a right that a patch took away at home.
	own, err := r.ownManifests(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	problems := slices.Clone(own.problems)
	input := render.Input{Fleet: r.Fleet, Live: live, Manifests: map[string][]object.Object{cluster: own.objects}}
	for _, other := range render.Reads(r.Fleet, cluster) {
		if other == cluster {
			continue
		}
		objects, theirs, err := r.Manifests(ctx, other)
		if err != nil {
			return nil, nil, err
		}
		input.Manifests[other] = objects
		if theirs.HasErrors() {
			problems = append(problems, theirs...)
		}
	}
	if problems.HasErrors() {
		return nil, problems, nil
	}

	objects, more := render.Cluster(input, cluster)
	if problems = append(problems, more...); problems.HasErrors() {
		return nil, problems, nil
	}
	patches := own.patches
	objects, more, err = patches.apply(ctx, objects, func(o object.Object) bool { return o.Generated })
	if err != nil {
		return nil, nil, err
	}
	if problems = append(problems, more...); problems.HasErrors() {
		return nil, problems, nil
	}
	problems = slices.Concat(problems, patches.unmatched(), sizes.Check(c, objects, len(live) > 0))
	if len(objects) > child.MaxObjects {
		problems = append(problems, tooManyObjects(c)...)
	}
	if problems.HasErrors() {
		return nil, problems, nil
	}
	return objects, problems, nil
}

func (r *Repository) cluster(name string) (*fleet.Cluster, error) {
	if r.Fleet == nil || r.Fleet.Cluster(name) == nil {
		return nil, fmt.Errorf("the fleet has no cluster %q", name)
	}
	return r.Fleet.Cluster(name), nil
}

type ownManifests struct {
	objects  []object.Object
	problems fleet.Problems
	patches  *patchSet
}

func (r *Repository) ownManifests(ctx context.Context, c *fleet.Cluster) (*ownManifests, error) {
	var objects []object.Object
	var problems fleet.Problems
	flaws := map[object.Identity]fleet.Problems{}
	for _, manifest := range c.Manifests {
		built, err := r.paths.get(ctx, manifest.Path, func() (*builtPath, error) { return r.buildPath(ctx, manifest.Path) })
		if err != nil {
			return nil, err
		}
		if built.failure != "" {
			problems = append(problems, child.ProblemAt(manifest.Position, "manifests: %s", built.failure)...)
		}
		for _, part := range built.parts {
			objects, problems = append(objects, part.Objects...), append(problems, part.Problems...)
			maps.Copy(flaws, part.Flaws)
		}
	}
	if len(objects) > child.MaxObjects {
		return &ownManifests{problems: append(problems, tooManyObjects(c)...)}, nil
	}
	objects, duplicates := distinct(objects)
	patches, unreadable, err := r.readPatches(ctx, c, flaws)
	if err != nil {
		return nil, err
	}
	if problems = slices.Concat(problems, duplicates, unreadable); problems.HasErrors() {
		return &ownManifests{problems: append(problems, patches.takeFlaws(patches.beyondReach(objects))...)}, nil
	}
	objects, failed, err := patches.apply(ctx, objects, func(object.Object) bool { return true })
	return &ownManifests{objects: objects, problems: append(problems, failed...), patches: patches}, err
}

func tooManyObjects(c *fleet.Cluster) fleet.Problems {
	return child.ProblemAt(c.Position, "Cluster %q has more than the limit of 100,000 objects a cluster; move some to another cluster", c.Name)
}

// distinct drops what overlapping paths list twice, and reports an object that is stated twice.
func distinct(objects []object.Object) ([]object.Object, fleet.Problems) {
	first := make(map[object.Identity]int, len(objects))
	kept := objects[:0]
	var problems fleet.Problems
	for _, o := range objects {
		id := o.Identity()
		switch i, seen := first[id]; {
		case !seen:
			first[id] = len(kept)
			kept = append(kept, o)
		case kept[i].Position != o.Position || string(kept[i].JSON) != string(o.JSON):
			problems = append(problems, child.ProblemAt(o.Position, "%s is a duplicate of the one at %s, in the same cluster; remove one, or change it with a patch",
				o.Ref().Quoted(), kept[i].Position)...)
		}
	}
	return kept, problems
}
