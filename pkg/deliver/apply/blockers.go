package apply

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// blockingFields finds the live fields behind a refusal that Git does not state: what the
// server defaulted for a choice that Git has changed, or what another tool left behind.
func blockingFields(live, stated *unstructured.Unstructured, causes []metav1.StatusCause) *fieldpath.Set {
	blockers := fieldpath.NewSet()
	root := place{live: live.Object, stated: stated.Object, managers: managersOf(live)}
	for _, cause := range causes {
		for _, blocker := range root.blockers(causeStep.FindAllString(cause.Field, -1), cause.Type) {
			if len(blocker.path) > 1 && !startsWith(blocker.path, "metadata") {
				blockers.Insert(blocker.path)
			}
		}
	}
	return blockers
}

// causeStep matches one step of a path such as spec.ports[1].name.
var causeStep = regexp.MustCompile(`\[\d+\]|[^.\[\]]+`)

// place is one field, as the cluster has it and as Git states it. Either may be nil.
type place struct {
	path         fieldpath.Path
	live, stated any
	managers     []manager
}

func (p place) blockers(steps []string, why metav1.CauseType) []place {
	switch {
	case p.live == nil:
		return nil
	case p.stated == nil:
		return []place{p}
	case len(steps) == 0:
		return nil
	case !strings.HasPrefix(steps[0], "["):
		if found := p.field(steps[0]).blockers(steps[1:], why); len(found) > 0 || len(steps) > 1 || len(p.path) < 2 {
			return found
		}
		return p.alternatives(steps[0], why)
	}
	items := p.items()
	if why == metav1.CauseTypeFieldValueDuplicate && len(steps) == 2 {
		return slices.DeleteFunc(slices.Clone(items), func(item place) bool {
			value := item.field(steps[1]).live
			return item.stated != nil || !slices.ContainsFunc(asList(p.stated), func(stated any) bool {
				return value != nil && reflect.DeepEqual(asMap(stated)[steps[1]], value)
			})
		})
	}
	// The index counts in the merged list, whose order is Git's as far as Git's items go.
	index, _ := strconv.Atoi(strings.Trim(steps[0], "[]"))
	var found []place
	for i, item := range items {
		if stated := asList(p.stated); i == index || index < len(stated) && reflect.DeepEqual(item.stated, stated[index]) {
			if item.stated != nil {
				found = append(found, item.blockers(steps[1:], why)...)
			}
		}
	}
	return found
}

// alternatives lists the live fields that may be another member of the same union as the one refused.
func (p place) alternatives(refused string, why metav1.CauseType) []place {
	var found []place
	for name, value := range asMap(p.live) {
		isVariable := refused == "valueFrom" && name == "value"
		if sibling := p.field(name); sibling.stated == nil && (isVariable || isMap(value) && why == metav1.CauseTypeForbidden) {
			found = append(found, sibling)
		}
	}
	return found
}

func (p place) field(name string) place {
	return place{childPath(p.path, fieldpath.FieldNameElement(name)), asMap(p.live)[name], asMap(p.stated)[name], p.managers}
}

// items pairs a list's live items with Git's. Their keys are known from whoever manages them.
func (p place) items() []place {
	live := asList(p.live)
	items := make([]place, len(live))
	for _, m := range p.managers {
		for _, key := range firstElements(subset(m.fields, p.path)) {
			if i := itemIndex(live, key); i >= 0 && key.Key != nil {
				items[i] = place{childPath(p.path, key), live[i], statedItem(asList(p.stated), live[i], key), p.managers}
			}
		}
	}
	return items
}

// statedItem finds Git's version of a live item. Git may leave out a key that has a default, such as a port's protocol.
func statedItem(stated []any, live any, key fieldpath.PathElement) any {
	for _, item := range stated {
		filled := map[string]any{"protocol": asMap(live)["protocol"]}
		maps.Copy(filled, asMap(item))
		if itemIndex([]any{filled}, key) == 0 {
			return item
		}
	}
	return nil
}

func asMap(value any) map[string]any { fields, _ := value.(map[string]any); return fields }

func asList(value any) []any { items, _ := value.([]any); return items }
