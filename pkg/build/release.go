package build

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/build/chart"
	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/object/marks"
	"github.com/exclave-dev/exclave/pkg/render/sizes"
)

// Release is an App that renders a chart, in one cluster.
type Release struct {
	child.Release
	// Inputs sums up all that shapes its objects, apart from what Live gives. It is the same on
	// every machine. It covers decrypted values, so it belongs in stored state and in no message.
	Inputs string

	repository *Repository
	tree       *files.Tree
	wanted     fleet.ClusterApp
	input      appInput
	// offline names the objects of the offline build, and cluster is all that the cluster gets beside it.
	offline map[object.Identity]bool
	cluster Rendered
	// variants is set when it has secrets.
	variants *variants[App]
}

// Live is what only a cluster can tell a chart.
type Live struct {
	Upgrade  bool
	Revision int
	// Version, if set, replaces the one in Chart.yaml.
	Version string
	// Lookup returns an object as JSON, or a list if name is "", or nil if there is none. It is called outside the pool.
	Lookup func(ctx context.Context, apiVersion, kind, namespace, name string) ([]byte, error)
}

// LiveApp is an App's whole build for a live cluster.
type LiveApp struct {
	// Objects are as an App's, and none has AtApply. It is nil when Problems has errors.
	Objects  []object.Object
	Problems fleet.Problems
}

func (r *Repository) newRelease(wanted fleet.ClusterApp, tree *files.Tree, input appInput, t *template, values map[string]child.Value, objects []object.Object) *Release {
	if t.Release == nil {
		return nil
	}
	release := &Release{Release: *t.Release, repository: r, tree: tree, wanted: wanted, input: input, offline: map[object.Identity]bool{}}
	release.Inputs = fmt.Sprintf("%x", digestOf([]any{t.Release.Digest, input.overlayDigest(), values}))
	for _, o := range objects {
		release.offline[identityOf(o)] = true
	}
	return release
}

// Render builds the App with real random values and lookups, anew each time. The Repository must
// be open. An error is the end of ctx or Lookup's. It is safe for concurrent use.
func (r *Release) Render(ctx context.Context, live Live) (LiveApp, error) {
	pass := &chart.Live{Upgrade: live.Upgrade, Revision: live.Revision, Version: live.Version, Now: time.Now()}
	rand.Read(pass.Seed[:])
	objects, problems, met, err := r.renderLive(ctx, pass, live.Lookup)
	if err != nil {
		return LiveApp{}, err
	}
	app := App{Name: r.wanted.Name, Ref: r.wanted.Ref, Objects: objects, Release: r}
	for i := range app.Objects {
		app.Objects[i].App = app.Name
	}
	problems, err = r.hideSecrets(ctx, pass, live.Lookup, &app, problems, met)
	if err != nil {
		return LiveApp{}, err
	}
	app.report(slices.Concat(problems, sizes.Check(r.wanted.Cluster, app.Objects, false), r.dropOthers(&app)))
	return LiveApp{app.Objects, app.Problems}, nil
}

func (r *Release) renderLive(ctx context.Context, pass *chart.Live, lookup lookupFunc) (_ []object.Object, _ fleet.Problems, met files.Encrypted, _ error) {
	input := r.input
	input.Charts.Live = pass
	// What was looked up offline will be again, and each that is known beforehand saves a render.
	var given files.Given
	if err := lookUp(ctx, lookup, r.Lookups, &given); err != nil {
		return nil, nil, met, err
	}
	objects, problems, err := r.build(ctx, input, lookup, given, &met)
	return objects, problems, met, err
}

// build keeps nothing, since it holds what was drawn for one cluster.
func (r *Release) build(ctx context.Context, input appInput, lookup lookupFunc, given files.Given, met *files.Encrypted) ([]object.Object, fleet.Problems, error) {
	t, input, err := input.settle(r.wanted, func(input appInput) (*template, error) {
		answer, err := r.repository.runLive(ctx, r.tree, child.Request{App: &input.AppInput, Given: given}, lookup)
		if err != nil {
			return nil, err
		}
		given, *met = answer.Given, answer.Encrypted
		return newTemplate(input, answer), nil
	})
	if err != nil {
		return nil, nil, err
	}
	problems := input.placed(t.Problems)
	values, unset := t.valuesFor(r.wanted)
	for _, use := range unset {
		problems = append(problems, input.placed(r.repository.unsetProblem(r.wanted, use))...)
	}
	if problems.HasErrors() {
		return nil, problems, nil
	}
	built, refusal, err := r.repository.fill(ctx, t, input, values)
	if err != nil {
		return nil, nil, err
	}
	if refusal != "" {
		built = refusedContent(input, refusal)
	}
	return built.objects, append(problems, input.placed(built.problems)...), nil
}

// dropOthers takes out what Exclave generates in the App's place, and reports what only a live render has and another App has too.
func (r *Release) dropOthers(app *App) (problems fleet.Problems) {
	own := map[object.Identity]object.Object{}
	for _, o := range app.withoutHooks() {
		own[identityOf(o)] = o
	}
	generated := map[object.Identity]bool{}
	check := func(others []object.Object) {
		for _, other := range others {
			id := identityOf(other)
			switch o, both := own[id]; {
			case !both:
			case r.offline[id]:
				generated[id] = true
			case other.App == "":
				problems = append(problems, child.ProblemAt(o.Position, "%s is also among the own objects of Cluster %q; remove one", o.Ref().Quoted(), r.wanted.Cluster.Name)...)
			default:
				problems = append(problems, statedTwice(o, other)...)
			}
		}
	}
	check(r.cluster.Objects)
	for i := range r.cluster.Apps {
		if other := &r.cluster.Apps[i]; other.Name != app.Name {
			check(other.withoutHooks())
		}
	}
	app.Objects = slices.DeleteFunc(app.Objects, func(o object.Object) bool { return generated[identityOf(o)] })
	return problems
}

// IsHook reports whether an object of the App's is a hook or a test of its release.
func (a *App) IsHook(o object.Object) bool {
	return a.Release != nil && a.Release.HasHelmHooks() && marks.IsChartHook(o.JSON)
}

// withoutHooks returns the objects that stay in the cluster, each of which has a name of its own.
func (a *App) withoutHooks() []object.Object {
	if a.Release == nil {
		return a.Objects
	}
	return slices.DeleteFunc(slices.Clone(a.Objects), a.IsHook)
}

// settled returns the objects from which others may be generated. A mirror must hold no stand-in, and no right that the cluster may lack.
func settled(manifests []object.Object, apps []App) []object.Object {
	all := slices.Clip(manifests)
	for i := range apps {
		for _, o := range apps[i].withoutHooks() {
			if o.AtApply == nil {
				all = append(all, o)
			}
		}
	}
	return all
}

// lookupFunc is Live's Lookup.
type lookupFunc = func(ctx context.Context, apiVersion, kind, namespace, name string) ([]byte, error)

// maxLookups bounds what one render may ask of a cluster.
const maxLookups = 1000

func lookUp(ctx context.Context, lookup lookupFunc, wanted []files.Lookup, given *files.Given) error {
	answers := map[files.Lookup][]byte{}
	maps.Copy(answers, given.Lookups)
	for _, asked := range wanted {
		if _, known := answers[asked]; known {
			continue
		}
		if len(answers) == maxLookups {
			return fmt.Errorf("the chart makes more than the limit of %d different lookups", maxLookups)
		}
		answer, err := lookup(ctx, asked.APIVersion, asked.Kind, asked.Namespace, asked.Name)
		if err != nil {
			return err
		}
		answers[asked] = answer
	}
	if len(answers) > 0 {
		given.Lookups = answers
	}
	return nil
}
