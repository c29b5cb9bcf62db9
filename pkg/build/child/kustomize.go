package child

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/exclave-dev/exclave/pkg/build/chart"
	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/build/split"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text"
)

// largeKustomization is where the time of a whole build, which grows with the square of
// the objects, starts to be most of the wait for a commit.
const largeKustomization = 500

// kustomize builds the kustomization in file.
func kustomize(from *files.Recorder, file string, capabilities chart.Capabilities, memo *memo) *Part {
	charts := newChartSet(from, ChartInput{Site: &Site{Capabilities: capabilities}}, "")
	build := func() draftSet { return newInspector(from, file, charts, memo).build() }
	built := build()
	if charts.prepared == nil {
		return built.part()
	}
	if !built.problems.HasErrors() {
		built.problems = append(built.problems, charts.refuseDrawn(built.drafts, func() []draft { return build().drafts })...)
	}
	if built.problems.HasErrors() {
		built.drafts = nil
	}
	part := built.part()
	part.Capabilities = &capabilities
	return part
}

// build builds the inspector's top kustomization.
func (in *inspector) build() draftSet {
	return in.run(&kustomizeFS{from: in.from, inspector: in}, path.Join(mount, path.Dir(in.top)))
}

func (in *inspector) run(fs filesys.FileSystem, dir string) draftSet {
	result, err := in.kustomize(fs, dir)
	if in.customSchema {
		defer openapi.ResetOpenAPI() // it is global, and would shape the next build
	}
	built := draftSet{problems: in.problems}
	if err != nil && !built.problems.HasErrors() {
		built.problems = append(built.problems, in.explain(err)...)
	}
	if built.problems.HasErrors() {
		return built
	}

	for _, o := range result.Objects {
		in.addDraft(&built, o)
	}
	in.charts.recoverOrigins(built.drafts)
	if !in.sorted {
		slices.SortFunc(built.drafts, func(a, b draft) int { return compareObjects(a.Object, b.Object) })
	}
	if result.Whole != "" && len(built.drafts) > largeKustomization {
		built.problems = append(built.problems, WarningAt(FileStart(in.top),
			"this kustomization has %d objects, and its time grows with the square of that; it cannot be built in groups, because %s; change that, or list its parts separately under manifests or as Apps",
			len(built.drafts), result.Whole)...)
	}
	return built
}

// kustomize leaves the inspector with the problems of the files that a whole build would have come to.
func (in *inspector) kustomize(fs filesys.FileSystem, dir string) (split.Result, error) {
	counted := &problemCounter{FileSystem: fs, in: in}
	tree := split.Read(counted, dir)
	if in.problems.HasErrors() && tree.Size() > largeKustomization {
		return split.Result{}, errRefused // The mistakes have been found, and kustomize might run out of time.
	}
	reads := len(counted.before)
	result, err := tree.Build(in.memo.groups, encodeBuilt)
	if result.Unread > 0 && len(counted.before) == reads {
		in.problems = in.problems[:counted.before[reads-result.Unread]]
	}
	return result, err
}

// problemCounter notes how many problems there were before each read.
type problemCounter struct {
	filesys.FileSystem
	in     *inspector
	before []int
}

func (c *problemCounter) ReadFile(name string) ([]byte, error) {
	c.before = append(c.before, len(c.in.problems))
	return c.FileSystem.ReadFile(name)
}

// encodeBuilt gives no JSON for an object that is never applied.
func encodeBuilt(r *resource.Resource) split.Object {
	built := split.Object{APIVersion: r.GetApiVersion(), Kind: r.GetKind(), Namespace: r.GetNamespace(), Name: r.GetName()}
	if neverApplied(r.GetAnnotations()) {
		return built
	}
	var err error
	if built.JSON, err = jsonOf(r); err != nil {
		built.Failure = err.Error()
	}
	return built
}

func (in *inspector) addDraft(to *draftSet, built split.Object) {
	if built.JSON == nil && built.Failure == "" {
		to.leftOut++
		return
	}
	start := FileStart(in.top)
	o := object.Object{APIVersion: built.APIVersion, Kind: built.Kind, Namespace: built.Namespace, Name: built.Name, Position: start, JSON: built.JSON}
	written := in.origin(o)
	if written != nil {
		o.Position = written.at
	}
	value, err := valueOf(o.JSON)
	if err != nil {
		to.problems = append(to.problems, ProblemAt(o.Position, "%s: %s", o.Ref().Quoted(), in.secrets.clean(cmp.Or(built.Failure, err.Error())))...)
		return
	}
	if o.APIVersion == "" {
		to.problems = append(to.problems, ProblemAt(o.Position, "%s has no apiVersion; add it", o.Ref().Quoted())...)
	}
	to.drafts = append(to.drafts, draft{Object: o, value: value, written: written, place: func(f flaw) text.Position {
		return cmp.Or(in.ciphertexts[f.ciphertext], f.positionIn(written.node(), start))
	}})
}

// compareObjects puts kinds in kustomize's usual order.
func compareObjects(a, b object.Object) int {
	if a.Kind == b.Kind && a.APIVersion == b.APIVersion {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}
	kindOf := func(o object.Object) resid.Gvk {
		group, version := resid.ParseGroupVersion(o.APIVersion)
		return resid.Gvk{Group: group, Version: version, Kind: o.Kind}
	}
	if kindOf(a).IsLessThan(kindOf(b)) {
		return -1
	}
	return 1
}

// warmKustomize has kustomize parse its built-in settings, which is most of a small build's time.
func warmKustomize() {
	empty := filesys.MakeFsInMemory()
	if empty.WriteFile("/kustomization.yaml", []byte("namespace: any")) == nil {
		_, _ = krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(empty, "/")
	}
}

// explain places an error of kustomize's at the innermost kustomization that it
// names, without the chain of those that led there.
func (in *inspector) explain(err error) fleet.Problems {
	message, file := err.Error(), in.top
	switch {
	case strings.Contains(message, errRemote{}.Error()):
		return ProblemAt(FileStart(file), "a transformer or generator names a URL, and %v", errRemote{})
	case strings.Contains(message, "namespace transformation produces ID conflict"):
		return ProblemAt(FileStart(file), "two objects of one kind have the same name once namespace puts them in one namespace; rename one, or remove namespace")
	case strings.Contains(message, "--enable-helm"):
		return ProblemAt(FileStart(file), "a HelmChartInflationGenerator would run helm; list its chart under helmCharts")
	case strings.Contains(message, "external plugins disabled"):
		return ProblemAt(FileStart(file), "a transformer or generator is a plugin, and a build runs no program; commit its output")
	}
	const marker = " path '" + mount
	if i := strings.LastIndex(message, marker); i >= 0 {
		dir, rest, _ := strings.Cut(message[i+len(marker):], "': ")
		if inner, known := in.kustomizations[path.Clean("./"+dir)]; known {
			message, file = rest, inner
		}
	}
	message = strings.NewReplacer(".."+mount+"/", "", overlayDir+"/", "", mount+"/", "", mount, ".", "accumulating resources: ", "", "accumulation err=", "").Replace(message)
	return ProblemAt(FileStart(file), "kustomize: %s", in.secrets.clean(message))
}
