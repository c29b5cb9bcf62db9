package apply

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// dispute is a field that a repair put back, and who had changed it. Either may be unknown.
type dispute struct{ field, writer string }

// disputeOver compares an object as it was before a repair, if it was read, with how it is now.
func (w write) disputeOver(ctx context.Context, drifted *unstructured.Unstructured) dispute {
	if drifted == nil {
		return dispute{}
	}
	repaired, _ := w.get(ctx)
	if repaired == nil {
		return dispute{}
	}
	return disputeBetween(drifted, repaired)
}

// disputeBetween looks at fields that have changed hands too, because a quick rival has changed the value back already.
func disputeBetween(drifted, repaired *unstructured.Unstructured) dispute {
	var found dispute
	managers := managersOf(drifted)
	own := ownFields(managers)
	note := func(path []string) {
		if found.writer != "" {
			return
		}
		found.field = readable(path)
		for _, m := range managers {
			if !m.isExclave() && m.fields.at(path) != nil {
				found.writer = m.name
			}
		}
	}
	ownFields(managersOf(repaired)).leaves(repaired.Object, nil, func(f field) {
		if own.at(f.path) == nil || !isMap(f.value) && !reflect.DeepEqual(valueAt(drifted.Object, f.path), f.value) {
			note(f.path)
		}
	})
	for _, m := range managers {
		if m.byHand() {
			m.fields.leaves(drifted.Object, nil, func(f field) {
				if valueAt(repaired.Object, f.path) == nil {
					note(f.path)
				}
			})
		}
	}
	return found
}
