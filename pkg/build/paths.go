package build

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/exclave-dev/exclave/pkg/build/chart"
	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/build/files"
)

// builtPath is one entry of a Cluster's manifests.
type builtPath struct {
	parts []*child.Part
	// failure is what is wrong with the path as a whole.
	failure string
	// given is what the search of a path that has failed was given.
	given files.Given
}

func (b *builtPath) timedOut() bool {
	return transient(b.failure) || slices.ContainsFunc(b.parts, func(p *child.Part) bool { return TimedOut(p.Problems) })
}

func (r *Repository) buildPath(ctx context.Context, name string, capabilities chart.Capabilities) (built *builtPath, err error) {
	var all []child.Unit
	var given files.Given
	var badPath error
	if err := r.read(ctx, func(from *files.Recorder) {
		all, badPath = child.FindUnits(from, name)
		given = from.Given
	}); err != nil {
		return nil, err
	}
	if badPath != nil {
		return &builtPath{failure: badPath.Error(), given: given}, nil //nolint:nilerr // A bad path is a mistake in the repository, reported with the others.
	}
	if i := slices.IndexFunc(all, child.Unit.IsChart); i >= 0 {
		return &builtPath{failure: all[i].Path + " is a Helm chart's; make it an App, whose path names the chart"}, nil
	}
	earlier := r.builder.partsOf(name)
	parts, stale := r.reuse(ctx, earlier, all, capabilities)
	held := r.hold(parts)
	defer func() {
		// A path that fails leaves its room to the others.
		if err != nil || built.failure != "" {
			r.held.Add(-held)
		}
	}()
	room := sync.OnceValue(r.builder.memoRoom) // Few paths have a memo.
	for _, batch := range batches(all, stale) {
		units := make([]child.Unit, len(batch))
		for i, index := range batch {
			units[i] = all[index]
		}
		step := child.Request{Units: units, Capabilities: capabilities}
		if last := earlier[units[0]]; last != nil {
			step.Memo = last.Memo
		}
		answer, err := r.run(ctx, r.tree, step)
		if err != nil {
			return nil, fmt.Errorf("building %s: %w", name, err)
		}
		if answer.Refusal != "" {
			return &builtPath{failure: name + " " + answer.Refusal}, nil
		}
		first := answer.Parts[0]
		if first.Problems.HasErrors() && step.Memo != nil {
			first.Memo = step.Memo // The commit that mends it will be much like the one before.
		}
		if first.Memo != nil {
			first.Memo = room().take(first.Memo, step.Memo)
		}
		if held += r.hold(answer.Parts); r.held.Load() > r.builder.mostHeld {
			return &builtPath{failure: name + " " + r.heldRefusal()}, nil
		}
		for i, index := range batch {
			parts[index] = answer.Parts[i]
			parts[index].Given = answer.Given
		}
	}
	r.builder.mu.Lock()
	r.builder.manifests[name] = parts
	r.builder.mu.Unlock()

	built = &builtPath{parts: parts}
	if !slices.ContainsFunc(parts, func(p *child.Part) bool { return len(p.Objects)+p.LeftOut > 0 || p.Problems.HasErrors() }) {
		built.failure = name + " holds no objects; add a .yaml, .yml or .json manifest, or take the path out of manifests to remove what it held"
	}
	return built, nil
}

// partsOf returns what a path was last built to.
func (b *Builder) partsOf(name string) map[child.Unit]*child.Part {
	b.mu.Lock()
	defer b.mu.Unlock()
	parts := map[child.Unit]*child.Part{}
	for _, p := range b.manifests[name] {
		parts[p.Unit] = p
	}
	return parts
}

// reuse returns the cached part of each unit whose files are unchanged, and the indexes of the others.
func (r *Repository) reuse(ctx context.Context, cached map[child.Unit]*child.Part, units []child.Unit, capabilities chart.Capabilities) (parts []*child.Part, stale []int) {
	parts = make([]*child.Part, len(units))
	for i, u := range units {
		if p := cached[u]; p != nil && p.Serves(capabilities) && p.Reads.HoldIn(r.tree) && r.stillGiven(ctx, r.tree, p.Given) {
			parts[i] = p
		} else {
			stale = append(stale, i)
		}
	}
	return parts, stale
}

// batches puts all plain files in one step, and each kustomization in its own.
func batches(units []child.Unit, stale []int) (steps [][]int) {
	var plain []int
	for _, i := range stale {
		if units[i].Kustomize {
			steps = append(steps, []int{i})
		} else {
			plain = append(plain, i)
		}
	}
	if plain != nil {
		steps = append(steps, plain)
	}
	return steps
}
