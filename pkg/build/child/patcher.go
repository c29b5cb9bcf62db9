package child

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/patchjson6902"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text"
)

// patcher applies kustomize's two kinds of patch, to one object at a time.
type patcher struct {
	factory *resource.Factory
	patches []parsedPatch
	secrets redactor
}

type parsedPatch struct {
	fleet.Patch
	// merges holds a strategic merge patch's documents, and is nil for a JSON patch.
	merges []*resource.Resource
}

func patchObjects(patches []fleet.Patch, objects []object.Object) (answer Response) {
	p := &patcher{factory: provider.NewDepProvider().GetResourceFactory()}
	for _, patch := range patches {
		answer.Problems = append(answer.Problems, p.parse(patch)...)
	}
	for _, obj := range objects {
		if answer.Problems != nil {
			break
		}
		var result Patched
		result, answer.Problems = p.patch(obj)
		answer.Patched = append(answer.Patched, result)
	}
	return answer
}

// PatchText is a patch file's text. If it is in no known encoding, parsing it says so.
func PatchText(name string, data []byte) string {
	if text, problems := document.Text(name, data); problems == nil {
		data = text
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// markYAML keeps kustomize from reading a list in YAML's flow style as JSON, which it does with all that starts with a bracket.
func markYAML(patch string) string {
	if strings.HasPrefix(strings.TrimSpace(patch), "[") && !json.Valid([]byte(patch)) {
		return "---\n" + patch
	}
	return patch
}

func (p *patcher) parse(patch fleet.Patch) fleet.Problems {
	nodes, problems := readDocuments(patch.Path, []byte(patch.Patch))
	for _, node := range nodes {
		problems = append(problems, checkNotEncrypted(node)...)
	}
	for i, problem := range problems {
		if patch.Path == "" {
			problems[i] = ProblemAt(patch.Position, "line %d of this patch: %s", problem.Line, problem.Message)[0]
		}
	}
	for _, node := range nodes {
		p.secrets.addDocument(node)
	}
	parsed := parsedPatch{Patch: patch}
	parsed.Patch.Patch = markYAML(patch.Patch)
	switch {
	case problems != nil:
		return problems
	case len(nodes) == 0:
		return ProblemAt(patch.Position, "this patch is empty; write it, or remove it")
	case len(nodes) > 1 && patch.Target != nil:
		return ProblemAt(patch.Position, "a patch with a target is one document; make each a patch of its own")
	case nodes[0].Kind == document.List && patch.Target == nil:
		return ProblemAt(patch.Position, "a JSON patch needs a target; add one, such as target: {kind: Deployment, name: web}")
	case nodes[0].Kind != document.List:
		var err error
		parsed.merges, err = p.factory.SliceFromBytes([]byte(patch.Patch))
		if err != nil || len(parsed.merges) == 0 {
			return ProblemAt(patch.Position, "this is neither a JSON patch (a list of op, path and value) nor a strategic merge patch (with apiVersion, kind and metadata.name)")
		}
	}
	p.patches = append(p.patches, parsed)
	return nil
}

func (p *patcher) patch(obj object.Object) (Patched, fleet.Problems) {
	var result Patched
	r, err := p.factory.FromBytes(obj.JSON)
	if err != nil {
		return result, ProblemAt(obj.Position, "%s cannot be patched: %s", obj.Ref().Quoted(), p.clean(obj, err))
	}
	marks := r.GetLabels(contract.FleetLabel, contract.LinkLabel, contract.NamespaceLabel, contract.SharedLabel)
	var last text.Position
	fail := func(err error) (Patched, fleet.Problems) {
		return result, ProblemAt(last, "this patch fails on %s: %s", obj.Ref().Quoted(), p.clean(obj, err))
	}
	for i, patch := range p.patches {
		matched, err := patch.applyTo(r)
		if matched || err != nil {
			result.Matched, last = append(result.Matched, i), patch.Position
		}
		if err != nil {
			return fail(err)
		}
		if r.IsNilOrEmpty() {
			return result, nil
		}
	}
	if result.Matched == nil {
		result.Object = obj
		return result, nil
	}
	// The reconciler finds its objects by these labels, so no patch may change them.
	for key, value := range marks {
		if err := r.PipeE(kyaml.SetLabel(key, value)); err != nil {
			return fail(err)
		}
	}
	r.RemoveBuildAnnotations()
	if neverApplied(r.GetAnnotations()) {
		return result, nil
	}
	patched, value, err := encodeResource(r)
	if err != nil {
		return fail(err)
	}
	if patched.APIVersion == "" || patched.Kind == "" || patched.Name == "" {
		return fail(errors.New("it leaves no apiVersion, kind or name"))
	}
	result.Object = patched
	for _, f := range checkObject(patched, value, checkHooks(value)) {
		result.Flaws = append(result.Flaws, f.problemAt(text.Position{}, patched))
	}
	return result, nil
}

func (p *patcher) clean(obj object.Object, err error) string {
	nodes, _ := document.Read("", obj.JSON)
	for _, node := range nodes {
		p.secrets.addDocument(node)
	}
	return p.secrets.clean(err.Error())
}

func (p parsedPatch) applyTo(r *resource.Resource) (matched bool, err error) {
	defer func() {
		if recover() != nil { // kustomize panics on some well-formed patches
			err = errors.New("it does not fit the object's shape")
		}
	}()
	if p.Target == nil {
		for _, merge := range p.merges {
			if !r.IsNilOrEmpty() && slices.ContainsFunc(append(r.PrevIds(), r.CurId()), merge.OrgId().Equals) {
				if matched, err = true, r.ApplySmPatch(merge.DeepCopy()); err != nil {
					break
				}
			}
		}
		return matched, err
	}
	one := resmap.New()
	if err := one.Append(r); err != nil {
		return false, err
	}
	selected, err := one.Select(Selector(p.Target))
	if err != nil || len(selected) == 0 {
		return false, err
	}
	if p.merges != nil {
		return true, one.ApplySmPatch(resource.MakeIdSet(selected), p.merges[0])
	}
	r.StorePreviousId()
	if err := r.ApplyFilter(patchjson6902.Filter{Patch: p.Patch.Patch}); err != nil {
		return true, fmt.Errorf("%w; check the path against `exclave render`", err)
	}
	return true, nil
}

// Selector is a patch's target as kustomize states it.
func Selector(t *fleet.Target) types.Selector {
	return types.Selector{
		ResId:         resid.ResId{Gvk: resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}, Namespace: t.Namespace, Name: t.Name},
		LabelSelector: t.LabelSelector, AnnotationSelector: t.AnnotationSelector,
	}
}
