package child

import (
	"bytes"
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text"
)

// An App's namespace, components, patches and images are a kustomization over its path. It lies
// beside the repository, because kustomize refuses a base that holds its overlay.
const (
	overlayDir   = "/exclave-app"
	overlayPlain = "manifests.yaml"
)

// namespacedInside holds the kinds in which kustomize sets a namespace elsewhere than in metadata.namespace.
var namespacedInside = []string{
	"Namespace", "RoleBinding", "ClusterRoleBinding", "APIService", "CustomResourceDefinition",
	"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

func (b *appBuild) needsOverlay(plain []draft, kustomizations []string) bool {
	if len(b.Components)+len(b.Patches)+len(b.Images) > 0 {
		return true
	}
	return b.Namespace != "" && (kustomizations != nil || slices.ContainsFunc(plain, func(d draft) bool { return slices.Contains(namespacedInside, d.Kind) }))
}

// setNamespace does what kustomize would, to objects of no kind in namespacedInside.
func setNamespace(drafts []draft, namespace string) {
	for i := range drafts {
		if d := &drafts[i]; !openapi.IsCertainlyClusterScoped(kyaml.TypeMeta{APIVersion: d.APIVersion, Kind: d.Kind}) {
			d.Namespace, mapAt(d.value, "metadata")["namespace"] = namespace, namespace
		}
	}
}

// overlayStep is the overlay with the App's fields up to one of them.
type overlayStep struct {
	types.Kustomization
	// at is that field. It is zero for the path alone.
	at text.Position
}

// overlay is what kustomize is given for one App.
type overlay struct {
	*appBuild
	plain   []draft
	top     string
	secrets redactor
}

func (b *appBuild) buildOverlay(plain []draft, kustomizations []string) ([]draft, fleet.Problems) {
	o := &overlay{appBuild: b, plain: plain, top: b.Path.Path}
	if len(kustomizations) == 1 && plain == nil {
		o.top = kustomizations[0]
	}
	steps, problems := o.steps(kustomizations)
	if problems.HasErrors() || len(steps[0].Resources) == 0 {
		return nil, problems
	}
	built, inspector := o.run(steps[len(steps)-1])
	if built.problems.HasErrors() {
		return nil, append(problems, o.blame(steps, built.problems)...)
	}
	b.leftOut += built.leftOut
	if len(built.drafts) == 0 && len(b.Patches)+len(b.Components) > 0 {
		b.leftOut++ // They were deleted on purpose.
	}
	return built.drafts, slices.Concat(problems, built.problems, o.unmatched(built.drafts, inspector))
}

// steps adds the App's fields in the order in which kustomize applies them, and reports those that it cannot take.
func (o *overlay) steps(kustomizations []string) (steps []overlayStep, problems fleet.Problems) {
	var k types.Kustomization
	objects := make([]object.Object, len(o.plain))
	for i, d := range o.plain {
		objects[i] = d.Object
		k.Resources = []string{overlayPlain}
	}
	_, problems = Distinct(objects)
	for _, file := range kustomizations {
		k.Resources = append(k.Resources, ".."+path.Join(mount, path.Dir(file)))
	}
	steps = append(steps, overlayStep{Kustomization: k})
	for _, component := range o.Components {
		if info, err := o.from.Stat(component.Path); err != nil {
			problems = append(problems, ProblemAt(component.Position, "components: %v", o.from.Explain(component.Path, err))...)
		} else if !info.IsDir() {
			problems = append(problems, ProblemAt(component.Position, "components: %s is a file; name the folder of its kustomization.yaml", component.Path)...)
		}
		k.Components = append(k.Components, ".."+path.Join(mount, component.Path))
		steps = append(steps, overlayStep{k, component.Position})
	}
	for _, patch := range o.Patches {
		parsed, found := o.readPatch(patch)
		if parsed.Target == nil && IsNameless(parsed.Patch) {
			continue
		}
		k.Patches, problems = append(k.Patches, parsed), append(problems, found...)
		steps = append(steps, overlayStep{k, patch.Position})
	}
	k.Namespace = o.Namespace
	for _, image := range o.Images {
		o.placeholders.addPart(image.NewName+image.NewTag+image.Digest, image.Position)
		k.Images = append(k.Images, types.Image{Name: image.Name, NewName: image.NewName, NewTag: image.NewTag, Digest: image.Digest})
	}
	return append(steps, overlayStep{k, o.Path.Position}), problems
}

func (o *overlay) readPatch(patch fleet.Patch) (types.Patch, fleet.Problems) {
	if patch.Path != "" {
		data, err := o.from.ReadFile(patch.Path)
		if err != nil {
			return types.Patch{}, ProblemAt(patch.Position, "patch: %v", o.from.Explain(patch.Path, err))
		}
		patch.Patch = PatchText(patch.Path, data)
		o.placeholders.addFile(patch.Path, data)
		o.charts.shapedBy(data)
	}
	checker := &patcher{factory: provider.NewDepProvider().GetResourceFactory()}
	problems := checker.parse(patch)
	o.secrets.values = append(o.secrets.values, checker.secrets.values...)
	nodes, _ := document.Read(patch.Path, []byte(patch.Patch))
	for _, node := range nodes {
		if patch.Path == "" {
			o.placeholders.addInline(node, patch.Position)
		} else {
			o.placeholders.addDocument(node)
		}
	}
	parsed := types.Patch{Patch: markYAML(patch.Patch)}
	if patch.Target != nil {
		parsed.Target = new(Selector(patch.Target))
	}
	return parsed, problems
}

func (o *overlay) run(step overlayStep) (draftSet, *inspector) {
	in := newInspector(o.from, o.top, o.charts, o.memo)
	in.placeholders, in.secrets.values = o.placeholders, slices.Clone(o.secrets.values)
	in.own.folders = nil
	for _, written := range slices.Concat(step.Resources, step.Components) {
		if folder, err := inRepository(path.Join(overlayDir, written)); err == nil {
			in.own.folders = append(in.own.folders, folder)
		}
	}
	// Plain files go in as JSON, so that their YAML means the same with an overlay as without.
	var manifests bytes.Buffer
	for _, d := range o.plain {
		manifests.WriteString("---\n" + string(d.JSON) + "\n")
		in.addOrigin(d.written.node())
		in.secrets.addDocument(d.written.node())
	}
	kustomization, err := json.Marshal(step.Kustomization)
	if err != nil {
		return draftSet{problems: ProblemAt(o.Path.Position, "%v", err)}, in
	}
	own := map[string][]byte{path.Join(overlayDir, "kustomization.yaml"): kustomization, path.Join(overlayDir, overlayPlain): manifests.Bytes()}
	return in.run(&overlayFS{kustomizeFS{from: o.from, inspector: in}, own}, overlayDir), in
}

// blame moves an error that kustomize gives no place for to the first of the App's fields with which it occurs.
func (o *overlay) blame(steps []overlayStep, problems fleet.Problems) fleet.Problems {
	unplaced := func(p fleet.Problem) bool { return !p.Warning && p.Position == FileStart(o.top) }
	if !slices.ContainsFunc(problems, unplaced) {
		return problems
	}
	for _, step := range steps {
		built, _ := o.run(step)
		if !built.problems.HasErrors() {
			continue
		}
		for i, p := range built.problems {
			if unplaced(p) && step.at != (text.Position{}) {
				built.problems[i].Position = step.at
			}
		}
		return built.problems
	}
	return problems
}

// hashSuffix ends the name of a generator's ConfigMap or Secret.
var hashSuffix = regexp.MustCompile(`-[a-z0-9]{10}$`)

// unmatched warns of the targets and images that plainly match nothing, which kustomize passes over in silence.
func (o *overlay) unmatched(drafts []draft, in *inspector) (problems fleet.Problems) {
	for _, patch := range o.Patches {
		if patch.Target != nil && !mayMatch(patch.Target, drafts, in) {
			problems = append(problems, WarningAt(patch.Position, "this patch's target matches none of its objects; check it against `exclave render`")...)
		}
	}
	for _, image := range o.Images {
		// Kustomize takes the name for a regular expression.
		used := func(d draft) bool {
			return bytes.Contains(d.JSON, []byte(`"`+image.Name)) || image.NewName != "" && bytes.Contains(d.JSON, []byte(`"`+image.NewName))
		}
		if !strings.ContainsAny(image.Name, "*+?[(") && !slices.ContainsFunc(drafts, used) {
			problems = append(problems, WarningAt(image.Position, "none of its objects has the image %q; write the name as `exclave render` shows it, without the tag", image.Name)...)
		}
	}
	return problems
}

// mayMatch looks at kinds and names alone, both as they were written and as they came out.
func mayMatch(target *fleet.Target, drafts []draft, in *inspector) bool {
	pattern, err := types.NewSelectorRegex(new(Selector(&fleet.Target{Kind: target.Kind, Name: target.Name})))
	if err != nil {
		return true
	}
	for written := range in.origins {
		if pattern.MatchGvk(resid.Gvk{Kind: written[0]}) && pattern.MatchName(written[1]) {
			return true
		}
	}
	return slices.ContainsFunc(drafts, func(d draft) bool {
		generated := d.written == nil && hashSuffix.MatchString(d.Name)
		return pattern.MatchGvk(resid.Gvk{Kind: d.Kind}) && (generated || pattern.MatchName(d.Name))
	})
}

// overlayFS is the repository with the overlay's files beside it.
type overlayFS struct {
	kustomizeFS
	own map[string][]byte
}

func (f *overlayFS) ReadFile(name string) ([]byte, error) {
	if data, own := f.own[name]; own {
		return data, nil
	}
	return f.kustomizeFS.ReadFile(name)
}

func (f *overlayFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	dir, file, err := f.kustomizeFS.CleanedAbs(name)
	if errors.Is(err, files.ErrOutside) && name == overlayDir {
		return overlayDir, "", nil
	}
	return dir, file, err
}
