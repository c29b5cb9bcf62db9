package apply

import (
	"fmt"
	"reflect"
	"slices"

	apiresource "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// repaired works out what a repair would make of a live object, without a dry run, which takes the right to write.
// Whoever changes a field takes it from Exclave. So a field that Exclave still owns has not drifted,
// however the server spells it, and even if it is of a later text than o.
func (rules fieldRules) repaired(o object.Object, resource kube.Resource, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	body, err := decodeBody(o, resource)
	if err != nil {
		return nil, err
	}
	if err := rules.mergeLive(body, live); err != nil {
		return nil, err
	}
	delete(body.Object, "status")
	managers := managersOf(live)
	owners := fieldOwners{own: subset(ownFields(managers), nil), all: fieldpath.NewSet()}
	for _, m := range managers {
		owners.all = owners.all.Union(subset(m.fields, nil))
	}
	result := live.DeepCopy()
	if !isShared(o) {
		rules.dropHandAdded(result)
	}
	result.Object = owners.restoreFields(result.Object, body.Object, live.Object)
	for _, path := range rules.ignore.pathsFor(body) {
		path.keep(result.Object, live.DeepCopy().Object)
	}
	return result, nil
}

// fieldOwners is what Exclave owns below some place in an object, and what anyone does.
type fieldOwners struct {
	own, all *fieldpath.Set
	// quantities is true among requests, limits and a quota's amounts, which the server spells its own way.
	quantities bool
}

// restore returns what belongs one step below. kept is the live value without what was added by hand.
func (o fieldOwners) restore(step fieldpath.PathElement, kept, stated, live any) any {
	below := fieldOwners{own: o.own.WithPrefix(step), all: o.all.WithPrefix(step)}
	below.quantities = step.FieldName != nil && slices.Contains([]string{"requests", "limits", "hard"}, *step.FieldName)
	// A map that has been emptied is left with an owner too.
	ownedWhole := o.all.Members.Has(step) && below.all.Empty() && (!isMap(live) || len(asMap(live)) > 0)
	switch {
	case ownedWhole && o.own.Members.Has(step), stated == nil:
		return kept
	case live == nil && isEmpty(stated), o.quantities && sameQuantity(stated, live):
		return live
	case isMap(stated) && isMap(live) && !ownedWhole:
		return below.restoreFields(asMap(kept), asMap(stated), asMap(live))
	case asList(stated) != nil && !below.all.Empty():
		return below.restoreItems(asList(kept), asList(stated), asList(live))
	}
	return stated
}

func (o fieldOwners) restoreFields(kept, stated, live map[string]any) map[string]any {
	if kept == nil {
		kept = map[string]any{}
	}
	for name := range stated {
		if restored := o.restore(fieldpath.FieldNameElement(name), kept[name], stated[name], live[name]); restored != nil {
			kept[name] = restored
		}
	}
	return kept
}

func (o fieldOwners) restoreItems(kept, stated, live []any) []any {
	elements := firstElements(o.all)
	for _, item := range stated {
		i := slices.IndexFunc(elements, func(element fieldpath.PathElement) bool { return selects(element, item) })
		if i < 0 {
			kept = append(kept, item)
			continue
		}
		liveItem, _ := valueAt(live, fieldpath.Path{elements[i]})
		if at := itemIndex(kept, elements[i]); at >= 0 {
			kept[at] = o.restore(elements[i], kept[at], item, liveItem)
		} else {
			kept = append(kept, item)
		}
	}
	return kept
}

// selects is true of a stated item's element. Git may leave a key to its default, as with a port's protocol.
func selects(element fieldpath.PathElement, item any) bool {
	if element.Key == nil {
		return element.Value != nil && itemIndex([]any{item}, element) == 0
	}
	stated := value.FieldList(slices.DeleteFunc(slices.Clone(*element.Key), func(key value.Field) bool { return asMap(item)[key.Name] == nil }))
	return len(stated) > 0 && itemIndex([]any{item}, fieldpath.PathElement{Key: &stated}) == 0
}

// isEmpty is true of what a server may leave out when it stores an object.
func isEmpty(stated any) bool {
	v := reflect.ValueOf(stated)
	return v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
}

func sameQuantity(a, b any) bool {
	x, errA := apiresource.ParseQuantity(fmt.Sprint(a))
	y, errB := apiresource.ParseQuantity(fmt.Sprint(b))
	return errA == nil && errB == nil && x.Equal(y)
}
