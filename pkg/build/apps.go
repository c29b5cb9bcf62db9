package build

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render/sizes"
)

// appsAtOnce lets fetches overlap. The pool bounds the builds themselves.
const appsAtOnce = 4

// buildApps builds each of a cluster's Apps on its own. Only the end of ctx is an error.
func (r *Repository) buildApps(ctx context.Context, c *fleet.Cluster, goal purpose) ([]App, error) {
	wanted := r.Fleet.AppsIn(c.Name)
	apps := make([]App, len(wanted))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(appsAtOnce)
	for i := range wanted {
		group.Go(func() (err error) {
			apps[i], err = r.appFor(ctx, wanted[i], goal)
			return err
		})
	}
	return apps, group.Wait()
}

func (r *Repository) buildApp(ctx context.Context, wanted fleet.ClusterApp, with files.Decryption) (App, error) {
	app := App{Name: wanted.Name, Ref: wanted.Ref, AppSettings: wanted.AppSettings}
	at, err := r.commitAt(ctx, wanted.Ref)
	if err != nil {
		return App{}, err
	}
	if at.failure != "" {
		app.Problems = child.ProblemAt(wanted.RefFrom.Position, "App %q: ref %q %s", app.Name, app.Ref, at.failure)
		return app, nil
	}
	app.Commit = at.id
	t, input, err := r.appTemplate(ctx, wanted.Ref, at.tree, wanted, with)
	if err != nil {
		return App{}, err
	}
	app.from, app.Encrypted = builtFrom{at.tree, t.reads, input.Charts.Site != nil}, t.encrypted
	app.report(input.placed(t.Problems))
	app.given = t.given
	if app.Problems.HasErrors() {
		return app, nil
	}
	values, unset := t.valuesFor(wanted)
	for _, use := range unset {
		app.report(input.placed(r.unsetProblem(wanted, use)))
	}
	if unset != nil {
		return app, nil
	}
	built, err := r.content(ctx, t, input, values)
	if err != nil {
		return App{}, err
	}
	app.Objects = slices.Clone(built.objects)
	for i := range app.Objects {
		app.Objects[i].App = app.Name
	}
	app.report(slices.Concat(input.placed(built.problems), sizes.Check(wanted.Cluster, app.Objects, false)))
	if app.Problems.HasErrors() {
		return app, nil
	}
	app.Release = r.newRelease(wanted, at.tree, input, t, values, app.Objects)
	if with.IsFirst() {
		err = r.compareRefs(ctx, &app, wanted, t)
	}
	return app, err
}

// compareRefs fills UnlikeRefs. It builds this cluster's input at each other ref, so that only the commit differs.
func (r *Repository) compareRefs(ctx context.Context, app *App, wanted fleet.ClusterApp, own *template) error {
	document := wanted.App
	for _, ref := range r.refsOf(document) {
		if ref == app.Ref {
			continue
		}
		at, err := r.commitAt(ctx, ref)
		if err != nil {
			return err
		}
		unknown, alike := transient(at.failure), false
		if at.failure == "" {
			other, _, err := r.appTemplate(ctx, ref, at.tree, wanted, files.Decryption{})
			if err != nil {
				return err
			}
			unknown, alike = TimedOut(other.Problems), !other.Problems.HasErrors() && other.digest == own.digest
		}
		if unknown {
			// To call it unlike would let this cluster pass a wave that may well be on the same content.
			app.report(child.WarningAt(document.Position, "its content at %s, which other clusters run, %s", describeRef(ref), couldNotBeRead))
		} else if !alike {
			app.UnlikeRefs = append(app.UnlikeRefs, ref)
		}
	}
	return nil
}

func describeRef(ref string) string {
	if ref == "" {
		return "the revision's own commit"
	}
	return fmt.Sprintf("ref %q", ref)
}

// refsOf lists, sorted, the refs that an App has in any of its clusters.
func (r *Repository) refsOf(app *fleet.App) []string {
	if app.Refs() == nil {
		return nil
	}
	return r.appRefs.now(app.Name, func() (refs []string) {
		for _, in := range r.clustersOf(app) {
			refs = append(refs, in.Ref)
		}
		slices.Sort(refs)
		return slices.Compact(refs)
	})
}

func (r *Repository) clustersOf(app *fleet.App) (all []fleet.ClusterApp) {
	for i := range r.Fleet.Clusters {
		if in, selected := r.Fleet.AppIn(app.Name, r.Fleet.Clusters[i].Name); selected {
			all = append(all, in)
		}
	}
	return all
}

// unsetProblem reads the same in each cluster that lacks the variable, so that a large fleet reports it once.
func (r *Repository) unsetProblem(wanted fleet.ClusterApp, use child.Use) fleet.Problems {
	where := r.lacking.now(fmt.Sprint(wanted.Name, " ", wanted.Ref, " ", use.Name), func() string {
		var lacking []string
		for _, in := range r.clustersOf(wanted.App) {
			if _, set := in.Variables()[use.Name]; !set && in.Ref == wanted.Ref {
				lacking = append(lacking, in.Cluster.Name)
			}
		}
		if len(lacking) > 1 {
			return fmt.Sprintf("Cluster %q and %d more", lacking[0], len(lacking)-1)
		}
		return fmt.Sprintf("Cluster %q", lacking[0])
	})
	return child.ProblemAt(use.Position, "%s: the variable %s is not set for %s; set it in variables, or write ${%[2]s:=default}, or $${%[2]s} to keep the text", use.In.Quoted(), use.Name, where)
}

// subject begins each of the App's messages.
func (a *App) subject() string {
	if a.Ref != "" {
		return fmt.Sprintf("App %q at ref %q: ", a.Name, a.Ref)
	}
	return fmt.Sprintf("App %q: ", a.Name)
}

// report adds problems under the App's name. An error takes its objects away.
func (a *App) report(problems fleet.Problems) {
	for _, p := range problems {
		p.Message = a.subject() + p.Message
		if !slices.Contains(a.Problems, p) {
			a.Problems = append(a.Problems, p)
		}
	}
	if problems.HasErrors() {
		a.Objects, a.UnlikeRefs, a.Release = nil, nil, nil
	}
}

// withApps returns a cluster's manifests, followed by the objects of its Apps.
func withApps(manifests []object.Object, apps []App) []object.Object {
	all := slices.Clip(manifests)
	for _, app := range apps {
		all = append(all, app.Objects...)
	}
	return all
}

// firstFailure says why the first of some Apps that does not build does not, or is nil.
func firstFailure(apps []App) *UnreadError {
	for _, app := range apps {
		if i := slices.IndexFunc(app.Problems, func(p fleet.Problem) bool { return !p.Warning }); i >= 0 {
			return &UnreadError{Problem: app.Problems[i], retry: slices.ContainsFunc(apps, func(a App) bool { return TimedOut(a.Problems) })}
		}
	}
	return nil
}
