package child

import (
	"encoding/json"
	"slices"

	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render/output"
	"github.com/exclave-dev/exclave/pkg/source/lockfile"
	"github.com/exclave-dev/exclave/pkg/text"
)

// AppInput is all that an App's objects depend on, apart from its files and the values of its variables.
type AppInput struct {
	FleetName string
	Path      fleet.Manifest
	// From, unless it is zero, is the source that Path lies in.
	From           lockfile.Source
	FromPosition   text.Position
	Namespace      string
	Components     []fleet.Manifest
	Patches        []fleet.Patch
	Images         []fleet.Image
	Substitute     bool
	VariablesFiles []fleet.Manifest
	Charts         ChartInput
	Decryption     files.Decryption `json:",omitzero"`
}

// Template is an App that is built, but for its variables. Clusters that differ only in those share one.
type Template struct {
	// Objects are finished, except for those that Unfilled names.
	Objects  []object.Object
	Unfilled []Unfilled
	// Uses holds each variable that the objects mention, once for each place.
	Uses []Use
	// FileValues holds what the variablesFiles give for those.
	FileValues map[string]Value
	Problems   fleet.Problems
	// Release is nil unless it renders a chart.
	Release *Release
	// Asks may call for another build, with more input.
	Asks Asks
}

// appBuild is one App on its way to a Template.
type appBuild struct {
	AppInput
	from         *files.Recorder
	placeholders *placeholderIndex
	charts       *chartSet
	memo         *memo
	// isChart is true if the App's chart or path is a chart.
	isChart bool
	// leftOut counts the objects that are never applied.
	leftOut int
}

func buildApp(from *files.Recorder, input AppInput, memo *memo) *Template {
	b := &appBuild{AppInput: input, from: from, memo: memo, charts: newChartSet(from, input.Charts, input.Namespace)}
	values, unreadable := readVariablesFiles(from, input.VariablesFiles)
	if input.Substitute {
		b.placeholders = newPlaceholderIndex()
		b.charts.variables = newChartVariables(input.Charts, values, b.placeholders)
	}
	drafts, problems := b.drafts()
	t := &Template{Problems: unreadable}
	if input.Substitute {
		t.Uses = b.charts.variables.usesWith(drafts)
	}
	if !b.charts.stopped() {
		t.Problems = slices.Concat(problems, unreadable)
		b.addObjects(t, drafts)
	}
	if input.Substitute {
		t.Asks = b.charts.variables.asks
	}
	t.Asks.Site = b.charts.needsSite
	if t.Problems.HasErrors() {
		return &Template{Problems: t.Problems, Asks: t.Asks}
	}
	t.FileValues = map[string]Value{}
	for _, use := range t.Uses {
		if value, set := values[use.Name]; set {
			t.FileValues[use.Name] = value
		}
	}
	return t
}

// addObjects finishes the drafts that have no variables, and notes those of the others.
func (b *appBuild) addObjects(t *Template, drafts []draft) {
	t.Release = b.charts.release(drafts, !b.isChart)
	switch {
	case t.Problems.HasErrors():
	case t.Release != nil && b.Charts.Live == nil:
		b.charts.markAtApply(drafts, func() []draft {
			contrast, _ := b.drafts() // If it fails, any of the objects may depend on what is drawn.
			return contrast
		})
	case t.Release == nil && len(drafts)+b.leftOut == 0:
		t.Problems = append(t.Problems, ProblemAt(b.Path.Position, "%s holds no objects; add a .yaml, .yml or .json manifest, or remove the App to remove what it held", b.Path.Path)...)
	}
	for _, d := range drafts {
		if b.Substitute && b.charts.variables.protect(d) && t.addUnfilled(d, b.placeholders) {
			continue
		}
		finished, found := finish(d, b.FleetName, b.isChart, func(f flaw, o object.Object) fleet.Problem { return f.problemAt(d.place(f), o) })
		b.charts.variables.conceal(found)
		t.Problems = append(t.Problems, found...)
		if finished.JSON != nil {
			t.Objects = append(t.Objects, finished)
		}
	}
}

// drafts reads the App's path, and applies its namespace, components, patches and images.
func (b *appBuild) drafts() ([]draft, fleet.Problems) {
	if b.Charts.Remote != nil {
		b.isChart = true
		return b.chartDrafts(b.Charts.Remote.Name)
	}
	if name := b.chartPath(); name != "" {
		b.isChart = true
		return b.chartDrafts(name)
	}
	units, err := FindUnits(b.from, b.Path.Path)
	if err != nil {
		return nil, ProblemAt(b.Path.Position, "path: %v", err)
	}
	if problems := b.refuseChartFields(units); problems != nil {
		return nil, problems
	}
	var plain []draft
	var kustomizations []string
	var problems fleet.Problems
	for _, unit := range units {
		if unit.Kustomize {
			kustomizations = append(kustomizations, unit.Path)
			continue
		}
		drafts, found := b.readPlain(unit.Path)
		plain, problems = append(plain, drafts...), append(problems, found...)
	}
	if b.needsOverlay(plain, kustomizations) {
		if problems.HasErrors() {
			return nil, problems
		}
		drafts, found := b.buildOverlay(plain, kustomizations)
		return drafts, append(problems, found...)
	}
	if b.Namespace != "" {
		setNamespace(plain, b.Namespace)
	}
	drafts := plain
	for _, file := range kustomizations {
		inspector := newInspector(b.from, file, b.charts, b.memo)
		inspector.placeholders = b.placeholders
		built := inspector.build()
		drafts, problems, b.leftOut = append(drafts, built.drafts...), append(problems, built.problems...), b.leftOut+built.leftOut
	}
	return drafts, problems
}

func (b *appBuild) readPlain(name string) ([]draft, fleet.Problems) {
	data, err := b.from.ReadFile(name)
	if err != nil {
		return nil, ProblemAt(FileStart(name), "%v", b.from.Explain(name, err))
	}
	nodes, found := document.ReadAsKubectl(name, data)
	b.placeholders.addFile(name, data)
	b.charts.shapedBy(data)
	for i, node := range nodes {
		b.placeholders.addDocument(node)
		nodes[i] = withHookName(node)
	}
	read := draftsOf(nodes)
	b.leftOut += read.leftOut
	return read.drafts, append(fleet.ProblemsOf(found), read.problems...)
}

// finish checks an App's object and gives it the fleet's label. The result has no JSON if it is not to be applied.
func finish(d draft, fleetName string, helmHooks bool, describe func(flaw, object.Object) fleet.Problem) (_ object.Object, problems fleet.Problems) {
	settle := settleHook
	if helmHooks {
		settle = settleChartHook
	}
	runs, flaws := settle(d.value)
	o := identify(d.Object, d.value)
	if runs {
		flaws = append(flaws, checkObject(o, d.value, nil)...)
	}
	for _, f := range flaws {
		problems = append(problems, describe(f, o))
	}
	if !runs || problems.HasErrors() {
		return object.Object{}, problems
	}
	encoded, err := json.Marshal(d.value)
	if err != nil {
		return object.Object{}, ProblemAt(o.Position, "%s holds a number that JSON cannot; put it in quotes", o.Ref().Quoted())
	}
	o.JSON, err = output.WithLabel(encoded, contract.FleetLabel, fleetName)
	if err != nil {
		return object.Object{}, ProblemAt(o.Position, "%s: %v", o.Ref().Quoted(), err)
	}
	return o, problems
}

// identify names an object as its value now does.
func identify(o object.Object, value map[string]any) object.Object {
	metadata := mapAt(value, "metadata")
	o.APIVersion, o.Kind = textAt(value, "apiVersion"), textAt(value, "kind")
	o.Namespace, o.Name = textAt(metadata, "namespace"), textAt(metadata, "name")
	return o
}
