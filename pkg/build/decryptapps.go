package build

import (
	"context"
	"slices"

	"github.com/exclave-dev/exclave/pkg/build/chart"
	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// appFor builds an App, and hides where its secrets go.
func (r *Repository) appFor(ctx context.Context, wanted fleet.ClusterApp, goal purpose) (App, error) {
	v, err := withSecrets(ctx, r, keyUser{r.Fleet, wanted.Name, wanted.Cluster}, goal, func(with files.Decryption) (variant[App], error) {
		app, err := r.buildApp(ctx, wanted, with)
		return variant[App]{app, app.Objects, app.Problems, app.Encrypted, app.subject()}, err
	})
	if err != nil {
		return App{}, err
	}
	app := v.chosen.built
	app.UnlikeRefs, app.Problems = v.safe.built.UnlikeRefs, nil
	if !v.refusals.HasErrors() {
		app.Problems = slices.Clone(v.chosen.problems)
	}
	app.report(v.refusals)
	app.Unchecked = v.unchecked
	if app.Release != nil && v.others != nil {
		app.Release.variants = v
	}
	return app, nil
}

// hideSecrets does for a live render what withSecrets has done for the offline one.
func (r *Release) hideSecrets(ctx context.Context, pass *chart.Live, lookup lookupFunc, app *App, problems fleet.Problems, met files.Encrypted) (fleet.Problems, error) {
	v := r.variants
	if v == nil {
		return problems, nil
	}
	for _, other := range v.others {
		v.hide(app.Objects, other.objects)
	}
	safe := v.safe.built.Release
	if safe == r {
		return problems, nil
	}
	// A chart may fail only in a cluster, and say why, as one that misses a password in an upgrade does.
	// It may also have objects only there, whose names have not been checked.
	unchecked := !v.safe.encrypted.ValuesLeftOut && unmatched(app.Objects, v.chosen.objects) != nil
	if safe == nil || !problems.HasErrors() && !unchecked {
		return withheld("", problems, nil, met), nil
	}
	// The same pass draws the same values, so that only secrets differ.
	safeObjects, safeProblems, _, err := safe.renderLive(ctx, pass, lookup)
	if err != nil {
		return nil, err
	}
	if problems.HasErrors() {
		return withheld("", problems, withoutStandIns(safeProblems), met), nil
	}
	return checkNames(safeObjects, app.Objects), nil
}

// with returns the input for a build with other values.
func (in appInput) with(decryption files.Decryption) appInput {
	if !decryption.IsFirst() {
		in.Decryption = decryption
		in.key = digestOf(in.AppInput)
	}
	return in
}
