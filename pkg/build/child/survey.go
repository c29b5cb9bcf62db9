package child

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/build/split"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/fleet/document"
)

// Survey asks what another tool builds from some files. Unlike an App's build it checks no object,
// decrypts nothing and fetches nothing, and it keeps each object's order of keys and its comments.
type Survey struct {
	Units      []Unit
	Namespace  string
	Components []string
	Patches    []fleet.Patch
	Images     []fleet.Image
	// Chart stands in place of all but Namespace.
	Chart *SurveyChart
}

// Surveyed answers a Survey.
type Surveyed struct {
	Objects []Found
	// Files were read.
	Files []string
	// Strays are plain files that hold something other than manifests. They were passed over.
	Strays []string
	// Remote names the kustomizations whose remote bases or Helm charts were passed over.
	Remote []string
	// Failure says why there are no objects. It quotes no Secret.
	Failure string
}

type surveyor struct {
	Survey
	*surveyFS
	answer Surveyed
}

func survey(tree *files.Tree, asked Survey) *Surveyed {
	s := &surveyor{Survey: asked, surveyFS: newSurveyFS(tree)}
	if err := s.run(); err != nil {
		s.answer.Objects, s.answer.Failure = nil, err.Error()
	}
	s.answer.Files, s.answer.Remote = slices.Concat(s.answer.Files, s.order), s.remote
	return &s.answer
}

func (s *surveyor) run() error {
	if s.Chart != nil {
		return s.renderChart()
	}
	overlaid := s.Namespace != "" || len(s.Components)+len(s.Patches)+len(s.Images) > 0
	var resources []string
	for _, unit := range s.Units {
		if unit.Kustomize {
			resources = append(resources, beside(path.Dir(unit.Path)))
			continue
		}
		data, err := s.read(unit.Path)
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(s.documents[unit.Path], isStray):
			s.answer.Strays = append(s.answer.Strays, unit.Path)
		case overlaid:
			resources = append(resources, beside(unit.Path))
		default:
			if err := s.addPlain(unit.Path, data); err != nil {
				return err
			}
		}
	}
	if len(resources)+len(s.Components) == 0 {
		return nil
	}
	return s.kustomize(resources)
}

// beside names a file of the repository as the overlay sees it.
func beside(name string) string { return ".." + path.Join(mount, name) }

func isStray(n *document.Node) bool { return n.TextAt("apiVersion") == "" || n.TextAt("kind") == "" }

func (s *surveyor) addPlain(name string, data []byte) error {
	nodes, err := kio.FromBytes(data)
	if err != nil {
		return fmt.Errorf("%s: %s", name, s.inspector.secrets.clean(err.Error()))
	}
	for _, node := range nodes {
		if err := s.add(node, name, true); err != nil {
			return err
		}
	}
	return nil
}

func (s *surveyor) kustomize(resources []string) (err error) {
	k := types.Kustomization{Resources: resources, Namespace: s.Namespace, BuildMetadata: []string{types.OriginAnnotations}}
	for _, component := range s.Components {
		k.Components = append(k.Components, beside(component))
	}
	for _, patch := range s.Patches {
		parsed := types.Patch{Patch: markYAML(patch.Patch)}
		if patch.Target != nil {
			parsed.Target = new(Selector(patch.Target))
		}
		k.Patches = append(k.Patches, parsed)
	}
	for _, image := range s.Images {
		k.Images = append(k.Images, types.Image{Name: image.Name, NewName: image.NewName, NewTag: image.NewTag, Digest: image.Digest})
	}
	if s.overlay, err = json.Marshal(k); err != nil {
		return err
	}
	built, err := split.Run(s.surveyFS, overlayDir)
	if s.inspector.customSchema {
		defer openapi.ResetOpenAPI()
	}
	if err != nil {
		return cmp.Or(s.unreadable, errors.New(s.inspector.explain(err)[0].Message))
	}
	for _, r := range built {
		file := ""
		if origin, _ := r.GetOrigin(); origin != nil {
			file, _ = inRepository(path.Join(overlayDir, cmp.Or(origin.Path, origin.ConfiguredIn)))
		}
		if err := errors.Join(r.SetOrigin(nil), s.add(&r.RNode, file, false)); err != nil {
			return err
		}
	}
	return nil
}

// HasNamespaceInside reports whether kustomize's namespace changes more of a kind than its metadata.namespace.
func HasNamespaceInside(kind string) bool { return slices.Contains(namespacedInside, kind) }
