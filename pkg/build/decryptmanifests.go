package build

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/exclave-dev/exclave/pkg/build/chart"
	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/build/sops"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
)

// manifestsFor builds a cluster's manifests, and hides where their secrets go.
func (r *Repository) manifestsFor(ctx context.Context, c *fleet.Cluster, goal purpose) (*ownManifests, error) {
	v, err := withSecrets(ctx, r, keyUser{r.Fleet, fleet.ManifestsApp, c}, goal, func(with files.Decryption) (variant[*ownManifests], error) {
		own, err := r.ownManifests(ctx, c, with)
		if err != nil {
			return variant[*ownManifests]{}, err
		}
		return variant[*ownManifests]{own, own.objects, own.problems, own.encrypted, ""}, nil
	})
	if err != nil {
		return nil, err
	}
	own := v.chosen.built
	own.problems, own.variants = slices.Concat(v.chosen.problems, v.refusals), v
	if v.refusals.HasErrors() {
		own.problems = v.refusals
	}
	if v.unchecked {
		// The rest of a cluster cannot be rendered without its manifests.
		own.problems = slices.Concat(v.refusals, v.safe.problems)
	}
	if own.problems.HasErrors() && len(own.encrypted.Files) > 0 {
		// A render reads their names even so.
		own.objects = v.safe.objects
	}
	return own, nil
}

// generateHiding is generate, for a Cluster whose encrypted patches may put secrets into what Exclave generates.
func generateHiding(ctx context.Context, input render.Input, c *fleet.Cluster, own *ownManifests, apps []App) ([]object.Object, fleet.Problems, error) {
	v, before := own.variants, slices.Clone(apps)
	objects, problems, err := generate(ctx, input, c, own, apps)
	if err != nil || !own.patches.encrypted {
		return objects, problems, err
	}
	generated := slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return !o.Generated || !own.patches.mayMatch(o) })
	for _, other := range v.others {
		var otherObjects []object.Object
		var otherProblems fleet.Problems
		if !other.problems.HasErrors() {
			otherObjects, otherProblems, err = generate(ctx, input, c, other.built, slices.Clone(before))
			if err != nil {
				return nil, nil, err
			}
		}
		if other.built == v.safe.built {
			problems = withheld("", problems, otherProblems, files.Encrypted{})
		}
		v.hide(generated, otherObjects)
	}
	for i, at := range object.Counterparts(generated, objects) {
		objects[at] = generated[i]
	}
	return objects, withoutStandIns(problems), nil
}

type partKey struct {
	first *child.Part
	with  digest
}

// partWith builds a unit again with other values, if it read any that are encrypted.
func (r *Repository) partWith(ctx context.Context, first *child.Part, capabilities chart.Capabilities, with files.Decryption) (*child.Part, error) {
	if first.Encrypted.Files == nil || with.IsFirst() {
		return first, nil
	}
	if !first.Problems.HasErrors() {
		// Clusters that share the unit then share the result, whatever other files they have.
		with.Secrets = maps.Clone(with.Secrets)
		maps.DeleteFunc(with.Secrets, func(id sops.ID, _ sops.Secret) bool {
			return !slices.ContainsFunc(first.Encrypted.Files, func(file *sops.File) bool { return file.ID == id })
		})
	}
	key := partKey{first, digestOf(with)}
	return r.parts.get(ctx, fmt.Sprintf("%p %x", first, key.with), func() (*child.Part, error) {
		part, cached := r.builder.parts.get(key)
		if !cached || !part.Reads.HoldIn(r.tree) {
			answer, err := r.run(ctx, r.tree, child.Request{Units: []child.Unit{first.Unit}, Capabilities: capabilities, Decryption: with, Memo: first.Memo})
			if err != nil {
				return nil, fmt.Errorf("building %s: %w", first.Unit.Path, err)
			}
			if answer.Refusal != "" {
				return &child.Part{Problems: child.ProblemAt(child.FileStart(first.Unit.Path), "this %s", answer.Refusal)}, nil
			}
			part = answer.Parts[0]
		}
		r.builder.parts.put(key, part)
		return part, nil
	})
}

// patchWith has a child decrypt a Cluster's patch, since the parent parses nothing.
func (r *Repository) patchWith(ctx context.Context, name string, with files.Decryption) (patchText, error) {
	file, err := r.patchFiles.get(ctx, name, func() (patchText, error) { return r.readPatchFile(ctx, name) })
	if err != nil || !sops.MayBeEncrypted([]byte(file.text)) {
		return file, err
	}
	return r.patchFiles.get(ctx, fmt.Sprintf("%s\x00%x", name, digestOf(with)), func() (patchText, error) {
		answer, err := r.run(ctx, r.tree, child.Request{PatchFile: name, Decryption: with})
		if answer.Refusal != "" {
			return patchText{failure: fmt.Errorf("%s %s", name, answer.Refusal)}, err
		}
		return patchText{text: answer.PatchText, encrypted: answer.Encrypted}, err
	})
}
