package apply

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/object/marks"
)

// Inspector judges an App's live objects as a pass does, for a reader. It makes no request.
type Inspector struct {
	rules Rules
	app   *appState
}

// NewInspector takes an App's settings.
func NewInspector(rules Rules, drift fleet.Drift, checks []fleet.HealthCheck) *Inspector {
	in := &Inspector{rules: rules, app: &appState{ignore: compileIgnore(drift.Ignore), checks: map[schema.GroupKind]*healthCheck{}}}
	for _, check := range checks {
		in.app.checks[schema.FromAPIVersionAndKind(check.APIVersion, check.Kind).GroupKind()] = compileCheck(check)
	}
	return in
}

// Inspection is how one object stands. It holds none of the object's secrets.
type Inspection struct {
	// Unhealthy says why, and Stalled is true when waiting will not help.
	Unhealthy string
	Stalled   bool
	// Note says why it is left alone, or why it need not be there.
	Note string
	// Unwritten is true while Git's text has yet to reach the cluster. Missing is true of an object that has gone since.
	Unwritten, Missing bool
	// Drift goes from the live values to Git's, and ChangedBy is its last writer.
	Drift     []object.FieldChange
	ChangedBy string
}

func inspectAbsent(t *tracked) Inspection {
	switch {
	case t.skip != notSkipped:
		return Inspection{Note: t.skip.describe()}
	case t.unwritten():
		return Inspection{Unwritten: true}
	case t.AppliedHash == object.RunFailed, t.AppliedHash == object.RunAbandoned:
		h := t.healthAs(nil)
		return Inspection{Unhealthy: h.unhealthy, Stalled: h.stalled}
	case t.AppliedHash == object.RunSucceeded, t.order.Hook:
		return Inspection{Note: "it has run, and has been deleted"}
	}
	return Inspection{Missing: true}
}

// Inspect compares an entry with its live object, which it may change, and which is nil if the cluster lacks it.
func (in *Inspector) Inspect(entry object.Entry, resource kube.Resource, live *unstructured.Unstructured) Inspection {
	t := &tracked{Entry: entry, app: in.app, kind: &kind{gvk: entry.Ref().GVK()}, order: marks.OrderOf(entry.JSON), skip: skipReasonFor(entry.Object, nil), access: accessGranted}
	if live == nil {
		return inspectAbsent(t)
	}
	rules := fieldRules{ignore: in.app.ignore, shared: in.rules.SharedFields(t.kind.gvk.GroupKind()), check: in.app.checks[t.kind.gvk.GroupKind()]}
	seen := observe(live.DeepCopy(), rules)
	t.skip = skipReasonFor(entry.Object, seen)
	if t.unwritten() {
		return Inspection{Unwritten: true}
	}
	h := t.healthAs(seen)
	found := Inspection{Unhealthy: h.unhealthy, Stalled: h.stalled, Note: t.skip.describe()}
	// The cluster may hold a later text than the entry's, with secrets that the entry knows nothing of.
	if len(entry.Hidden) == 0 && seen.fingerprint != entry.AppliedHash && !entry.AppliedHash.Ended() {
		found.Unhealthy = withhold(found.Unhealthy)
	}
	if t.skip != notSkipped || entry.AppliedHash.Ended() || t.order.Hook || driftOf(&entry, seen) == "" {
		return found
	}
	repaired, err := rules.repaired(sparingMarks(entry.Object, seen), resource, live)
	if err != nil {
		found.Note = "it cannot be compared: " + err.Error()
		return found
	}
	if found.Drift = object.CompareObjects(live, repaired, entry.Hidden); len(found.Drift) > 0 {
		found.ChangedBy = seen.lastWriter
	}
	return found
}
