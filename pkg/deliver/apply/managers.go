package apply

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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
// The path is in fieldsV1's notation.
func mayBeSetByHand(kind string, path []string) bool {
	switch {
	case len(path) < 2:
		return false
	case path[0] == "f:spec":
		return len(path) == 2 && (path[1] == "f:replicas" || kind == "Node" && path[1] == "f:unschedulable")
	case path[0] != "f:metadata":
		return false
	case path[1] == "f:finalizers":
		return true
	case path[1] != "f:annotations" && path[1] != "f:labels":
		return false
	case len(path) == 2:
		// The map itself, which its first key brought with it.
		return true
	}
	key := strings.TrimPrefix(path[2], "f:")
	return marks.IsKey(key) || key == contract.AdoptAnnotation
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
		if !m.isExclave() && m.subresource != "status" && m.time >= last.time && !strings.HasPrefix(m.name, inheritedPrefix) {
			last = m
		}
	}
	return last.name
}
