package child

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/exclave-dev/exclave/pkg/build/chart"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render/builtin"
	"github.com/exclave-dev/exclave/pkg/text"
)

// chartOrigin is what is known of an object that a chart rendered.
type chartOrigin struct {
	// id is the same in each render.
	id string
	// at is in its template, and namedAt is where the user names the chart.
	at, namedAt text.Position
	crd         bool
	lookups     []string
	upgrade     bool
	// defaulted is true if the namespace is the release's because it states none.
	defaulted bool
}

func (s *chartSet) addManifests(read *draftSet, prepared int, manifests []chart.Manifest) {
	counts := map[string]int{}
	for _, m := range manifests {
		counts[m.Position.File]++
		origin := &chartOrigin{
			id: fmt.Sprint(prepared, " ", m.Position.File, " ", counts[m.Position.File]),
			at: m.Position, namedAt: s.prepared[prepared].at, crd: m.CRD, lookups: m.Lookups, upgrade: m.Upgrade,
		}
		node := withHookName(nodeOf(m.Value, m.Position))
		admitted := read.admit(node)
		if !admitted {
			continue
		}
		o, value, err := encode(node)
		if err != nil {
			read.problems = append(read.problems, ProblemAt(o.Position, "%v", err)...)
			continue
		}
		s.variables.noteRendered(value, m.Own)
		s.origins[origin.id] = origin
		read.drafts = append(read.drafts, draft{Object: o, value: value, written: writtenIn(node), place: origin.place, origin: origin})
	}
}

func (o *chartOrigin) place(flaw) text.Position { return o.at }

// nodeOf gives decoded JSON the form of a document, all at one place.
func nodeOf(value any, at text.Position) *document.Node {
	n := &document.Node{Position: at}
	switch value := value.(type) {
	case map[string]any:
		n.Kind = document.Map
		for _, key := range slices.Sorted(maps.Keys(value)) {
			n.Fields = append(n.Fields, document.Field{Position: at, Name: key, Value: nodeOf(value[key], at)})
		}
	case []any:
		n.Kind = document.List
		for _, item := range value {
			n.Items = append(n.Items, nodeOf(item, at))
		}
	case string:
		n.Kind, n.Text = document.String, value
	case bool:
		n.Kind, n.Text = document.Bool, fmt.Sprint(value)
	case int64:
		n.Kind, n.Text = document.Int, fmt.Sprint(value)
	case float64:
		n.Kind, n.Text = document.Float, fmt.Sprint(value)
	}
	return n
}

// defaultNamespace gives a namespace to the objects that state none, unless their kind is known to have none.
func defaultNamespace(drafts []draft, namespace string) {
	clusterScoped := map[[2]string]bool{}
	for _, d := range drafts {
		if spec := mapAt(d.value, "spec"); d.Ref().IsCRD() && textAt(spec, "scope") == "Cluster" {
			clusterScoped[[2]string{textAt(spec, "group"), textAt(mapAt(spec, "names"), "kind")}] = true
		}
	}
	for i := range drafts {
		d, placed := &drafts[i], drafts[i].Object
		placed.Namespace = namespace
		if d.Namespace != "" || builtin.RefOf(placed).Namespace == "" || clusterScoped[[2]string{object.GroupOf(d.APIVersion), d.Kind}] {
			continue
		}
		d.Namespace, mapAt(d.value, "metadata")["namespace"] = namespace, namespace
		if d.origin != nil {
			d.origin.defaulted = true
		}
	}
}

func isChartHook(d draft) bool {
	_, is := mapAt(d.value, "metadata", "annotations")[helmHook]
	return is
}

// lastOfEach keeps the last of the objects that have one name, as Helm applies each in turn. It
// sets apart the hooks that share a name with another object, since those never exist at one time.
func lastOfEach(drafts []draft) (kept, namesakes []draft, problems fleet.Problems) {
	var hooks []draft
	places := map[object.Identity]int{}
	for _, d := range drafts {
		id := builtin.RefOf(d.Object).Identity()
		switch i, seen := places[id]; {
		case isChartHook(d):
			hooks = append(hooks, d)
		case !seen:
			places[id], kept = len(kept), append(kept, d)
		default:
			if !reflect.DeepEqual(kept[i].value, d.value) {
				problems = append(problems, WarningAt(d.Position, "%s is rendered at %s too, and this one replaces it", d.Ref().Quoted(), kept[i].Position)...)
			}
			d.origin.crd, kept[i] = d.origin.crd || kept[i].origin.crd, d
		}
	}
	for _, d := range hooks {
		id := builtin.RefOf(d.Object).Identity()
		if _, seen := places[id]; seen {
			namesakes = append(namesakes, d)
		} else {
			places[id], kept = len(kept), append(kept, d)
		}
	}
	return kept, namesakes, problems
}

// originMark follows an object through kustomize, which keeps the annotations that have its own prefix through any patch.
const originMark = konfig.ConfigAnnoDomain + "/exclave-origin"

// forKustomize encodes a chart's object with the annotations that kustomize takes off again, and with its originMark.
func (d draft) forKustomize() json.RawMessage {
	value, metadata, annotations := maps.Clone(d.value), maps.Clone(mapAt(d.value, "metadata")), map[string]any{}
	maps.Copy(annotations, mapAt(metadata, "annotations"))
	value["metadata"], metadata["annotations"] = metadata, annotations
	annotations[originMark], annotations[konfig.HelmGeneratedAnnotation] = d.origin.id, "true"
	if d.origin.defaulted {
		// A patch then finds it either way: as the template has it, or as `exclave render` shows it.
		annotations[konfig.ConfigAnnoDomain+"/previousKinds"] = d.Kind
		annotations[konfig.ConfigAnnoDomain+"/previousNames"] = d.Name
		annotations[konfig.ConfigAnnoDomain+"/previousNamespaces"] = "default"
	}
	encoded, _ := json.Marshal(value) // It has been encoded before.
	return encoded
}

// recoverOrigins takes the originMark off what kustomize has built.
func (s *chartSet) recoverOrigins(drafts []draft) {
	for i := range drafts {
		d, metadata := &drafts[i], mapAt(drafts[i].value, "metadata")
		annotations := mapAt(metadata, "annotations")
		origin := s.origins[textAt(annotations, originMark)]
		if origin == nil {
			continue
		}
		delete(annotations, originMark)
		if len(annotations) == 0 {
			delete(metadata, "annotations")
		}
		d.origin, d.Position, d.place = origin, origin.at, origin.place
		d.JSON, _ = json.Marshal(d.value) // It has been encoded before.
	}
}
