package apply

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/object/marks"
)

const (
	// FieldManager is the name under which Exclave applies.
	FieldManager = "exclave"
	// inheritedPrefix renames the tools that people used on an object before it
	// came into Git, so that what they set then is not taken for drift.
	inheritedPrefix = "before-exclave-"
	// inheritedData owns no key. It records that an object had data of its own when it was taken over.
	inheritedData = inheritedPrefix + "data"
)

// manager is one entry of an object's managedFields.
type manager struct {
	name, operation, subresource, time string
	fields                             *fieldpath.Set
}

func managersOf(object *unstructured.Unstructured) []manager {
	raw, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "managedFields")
	entries, _ := raw.([]any)
	managers := make([]manager, 0, len(entries))
	for _, item := range entries {
		entry, _ := item.(map[string]any)
		text := func(key string) string { s, _ := entry[key].(string); return s }
		managers = append(managers, manager{text("manager"), text("operation"), text("subresource"), text("time"), parseFields(entry["fieldsV1"])})
	}
	return managers
}

// parseFields returns nil for what is not a set of fields.
func parseFields(fieldsV1 any) *fieldpath.Set {
	set := fieldpath.NewSet()
	encoded, err := json.Marshal(fieldsV1)
	if !isMap(fieldsV1) || err != nil || set.FromJSON(bytes.NewReader(encoded)) != nil {
		return nil
	}
	return set
}

func (m manager) isExclave() bool {
	return m.name == FieldManager && m.operation == "Apply" && m.subresource == ""
}

// isOther is true of whoever else writes the object itself, rather than its status or scale.
func (m manager) isOther() bool { return !m.isExclave() && m.subresource == "" }

// isInherited is true of a person's or a deployment tool's writes from before the object came into Git.
func (m manager) isInherited() bool {
	return strings.HasPrefix(m.name, inheritedPrefix) ||
		slices.Contains([]string{"before-first-apply", "helm", "helm-controller", "kustomize-controller", "argocd-controller"}, m.name)
}

// byHand is true of the tools that people edit with. What they add is drift,
// and what a controller adds is not.
func (m manager) byHand() bool {
	return m.subresource == "" && isHandTool(m.name)
}

func isHandTool(name string) bool {
	switch name {
	case "kubectl-rollout":
		// Removing its annotation would restart the pods a second time.
		return false
	case "oc", "k9s", "curl", "Mozilla", "dashboard", "headlamp", "node-fetch":
		return true
	}
	return strings.HasPrefix(name, "kubectl")
}

// mayBeSetByHand is true of the fields that people set on a live object on purpose.
func (rules fieldRules) mayBeSetByHand(path fieldpath.Path) bool {
	switch {
	case len(path) < 2 || path[1].FieldName == nil:
		return false
	case startsWith(path, "spec"):
		name := *path[1].FieldName
		return len(path) == 2 && (name == "replicas" || slices.Contains(rules.shared.SetByHand, name))
	case startsWith(path, "metadata", "finalizers"):
		return true
	case !startsWith(path, "metadata", "annotations") && !startsWith(path, "metadata", "labels"):
		return false
	case len(path) == 2:
		// The map itself, which its first key brought with it.
		return true
	}
	key := path[2].FieldName
	return key != nil && (marks.IsKey(*key) || *key == contract.AdoptAnnotation)
}

// ownFields returns Exclave's fields, or nil when it manages none.
func ownFields(managers []manager) *fieldpath.Set {
	if i := slices.IndexFunc(managers, manager.isExclave); i >= 0 {
		return managers[i].fields
	}
	return nil
}

// lastWriter names the other manager that wrote most recently.
func lastWriter(managers []manager) string {
	var last manager
	for _, m := range managers {
		if !m.isExclave() && m.subresource != "status" && m.time >= last.time && !strings.HasPrefix(m.name, inheritedPrefix) {
			last = m
		}
	}
	return last.name
}
