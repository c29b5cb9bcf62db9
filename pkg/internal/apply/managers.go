package apply

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// FieldManager is the name under which Exclave applies.
const FieldManager = "exclave"

// manager is one entry of an object's managedFields.
type manager struct {
	name, operation, subresource, time string
	fields                             fieldSet
}

func managersOf(object *unstructured.Unstructured) []manager {
	raw, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "managedFields")
	entries, _ := raw.([]any)
	managers := make([]manager, 0, len(entries))
	for _, item := range entries {
		entry, _ := item.(map[string]any)
		text := func(key string) string { s, _ := entry[key].(string); return s }
		managers = append(managers, manager{text("manager"), text("operation"), text("subresource"), text("time"), fieldSet(entry).child("fieldsV1")})
	}
	return managers
}

func (m manager) isExclave() bool {
	return m.name == FieldManager && m.operation == "Apply" && m.subresource == ""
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
	case "oc", "k9s", "curl", "Mozilla", "dashboard", "headlamp", "node-fetch", "before-first-apply":
		return true
	}
	return strings.HasPrefix(name, "kubectl")
}

// ownFields returns Exclave's fields, or nil when it manages none.
func ownFields(managers []manager) fieldSet {
	if i := slices.IndexFunc(managers, manager.isExclave); i >= 0 {
		return managers[i].fields
	}
	return nil
}

// lastWriter names the other manager that wrote most recently.
func lastWriter(managers []manager) string {
	var last manager
	for _, m := range managers {
		if !m.isExclave() && m.subresource != "status" && m.time >= last.time {
			last = m
		}
	}
	return last.name
}
