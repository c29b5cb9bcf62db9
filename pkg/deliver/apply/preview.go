package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/exclave-dev/exclave/pkg/object"
)

// preview says what run would do. A dry run cannot change who owns a field, so what that would do is worked out here.
func (w write) preview(ctx context.Context) (Difference, error) {
	d := Difference{Ref: w.object.Ref()}
	live, err := w.get(ctx)
	if err != nil {
		return Difference{}, fmt.Errorf("read %s: %w", d.Ref, w.explain(err))
	}
	if live == nil {
		return w.absent(), nil
	}
	before := observe(live.DeepCopy(), w.ignore)
	if restraint := restraintOn(w.object, before); restraint != unrestrained {
		d.Note = restraint.describe()
		return d, nil
	}
	w.object = sparingMarks(w.object, before)
	body, err := w.body(ctx)
	if err != nil {
		return Difference{}, err
	}
	result, _, err := w.send(ctx, body, true)
	if apierrors.IsInvalid(err) {
		result, d.Note, err = w.previewRemedy(ctx, before, err)
	} else if err == nil {
		d.Kept = w.finishDryRun(live, result, before)
	}
	if err != nil {
		d.Action, d.Err = Updated, w.explain(err)
		return d, ctx.Err()
	}
	if d.Fields = object.CompareObjects(live, result); len(d.Fields) > 0 {
		d.Action = Updated
	}
	return d, nil
}

// finishDryRun does to a dry run's result what the changes of ownership would, and lists the fields that are kept.
func (w write) finishDryRun(live, result *unstructured.Unstructured, before *sighting) []string {
	if takeover := !before.managed && !w.object.Generated; takeover {
		return unstatedFields(result)
	}
	if !w.repair && !w.object.Generated {
		dropShared(live, result)
	}
	if !isShared(w.object) {
		dropHandAdded(result)
	}
	var kept []string
	for _, path := range unstatedKeys(result, ownFields(managersOf(result))) {
		kept = append(kept, readable(path))
	}
	slices.Sort(kept)
	return kept
}

// unstatedFields lists what others have set and Git does not state, each as high up as it goes.
func unstatedFields(object *unstructured.Unstructured) []string {
	managers := managersOf(object)
	own := ownFields(managers)
	paths := map[string]bool{}
	for _, m := range managers {
		if !m.isOther() {
			continue
		}
		m.fields.leaves(object.Object, nil, func(f field) {
			// A section such as data is worth spelling out, and so are labels and annotations.
			least := 2
			if f.path[0] == "f:metadata" {
				least = 3
			}
			for depth := min(least, len(f.path)); depth <= len(f.path); depth++ {
				if own.at(f.path[:depth]) == nil {
					paths[readable(f.path[:depth])] = true
					return
				}
			}
		})
	}
	return slices.Sorted(maps.Keys(paths))
}

// dropShared removes what Git no longer states and another manager owns too.
func dropShared(live, result *unstructured.Unstructured) {
	stated := ownFields(managersOf(result))
	dropped := runtime.DeepCopyJSON(ownFields(managersOf(live)))
	delete(fieldSet(dropped).child("f:spec"), "f:replicas")
	if len(fieldSet(dropped).child("f:spec")) == 0 {
		delete(dropped, "f:spec")
	}
	fieldSet(dropped).without(result.Object, stated)
}

// dropHandAdded does to a dry run's result what reclaiming would do to the object.
func dropHandAdded(object *unstructured.Unstructured) {
	managers := managersOf(object)
	for _, m := range managers {
		if m.byHand() {
			m.fields.except(nil, func(path []string) bool { return mayBeSetByHand(object.GetKind(), path) }).without(object.Object, ownFields(managers))
		}
	}
}

// previewRemedy returns about what the object would be once a refusal was overcome.
func (w write) previewRemedy(ctx context.Context, before *sighting, refusal error) (result *unstructured.Unstructured, note string, err error) {
	r, err := w.remedyFor(ctx, before, refusal)
	if err != nil {
		return nil, "", err
	}
	body, err := decodeBody(w.object, w.resource)
	if err != nil {
		return nil, "", err
	}
	result = r.live.DeepCopy()
	for path := range r.blockers.All() {
		singleField(fieldNames(path)).without(result.Object, nil)
	}
	for _, dropped := range (place{live: r.live.Object, stated: body.Object, managers: managersOf(r.live)}).dropped() {
		singleField(dropped.path).without(result.Object, nil)
	}
	result.Object = asMap(overlay(result.Object, body.Object))
	if !r.blockers.Empty() {
		// The server fills in its defaults, and spells values its own way.
		updated, err := w.api().Update(ctx, result, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: FieldManager})
		if err == nil || !r.replace {
			return updated, "", err
		}
	}
	return result, "it would be deleted and made again", nil
}

// dropped lists what Exclave owns and Git no longer states, apart from a replica count, which stays.
func (p place) dropped() []place {
	own := ownFields(p.managers)
	children := p.items()
	for name := range asMap(p.live) {
		children = append(children, p.field(name))
	}
	var found []place
	for _, child := range children {
		switch {
		case child.live == nil, own.at(child.path) == nil, readable(child.path) == "spec.replicas":
		case child.stated == nil && !slices.Equal(p.path, []string{"f:metadata"}):
			found = append(found, child)
		default:
			found = append(found, child.dropped()...)
		}
	}
	return found
}

func singleField(path []string) fieldSet {
	set := map[string]any{}
	for _, key := range slices.Backward(path) {
		set = map[string]any{key: set}
	}
	return set
}

// overlay puts what Git states over a live value. Items that have names are paired by them.
func overlay(live, stated any) any {
	if isMap(live) && isMap(stated) {
		merged := maps.Clone(asMap(live))
		for key, value := range asMap(stated) {
			merged[key] = overlay(merged[key], value)
		}
		return merged
	}
	byName := object.ItemsByName(asList(live))
	if len(byName) == 0 || len(object.ItemsByName(asList(stated))) == 0 {
		return stated
	}
	var merged []any
	for _, item := range asList(stated) {
		name := fmt.Sprintf("[name=%s]", asMap(item)["name"])
		merged = append(merged, overlay(byName[name], item))
		delete(byName, name)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		merged = append(merged, byName[name])
	}
	return merged
}
