package page

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/status"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

const (
	objectsShown = 25
	fieldsShown  = 20
	longestField = 300
)

// objectList is an App's objects in one cluster, the worst first.
type objectList struct {
	status.Coverage
	Filters filters
	Objects paged[objectRow]
}

type objectRow struct {
	status.Object
	Condition condition
}

func objectListOf(objects status.Objects, q query) objectList {
	words := q.search(objectKey)
	rows := kept(mapped(objects.Items, func(o status.Object) objectRow { return objectRow{o, objectCondition(o)} }), func(o objectRow) bool {
		return words.matches(o.String(), o.Condition.Word)
	})
	rows = worstFirst(rows, func(o objectRow) tone { return o.Condition.Tone })
	return objectList{objects.Coverage, q.searchBox(objectKey, "Find an object"), pageOf(rows, q, objectsPage, objectsShown, "Objects")}
}

func objectCondition(o status.Object) condition {
	c := condition{unknown, string(o.Health)}
	switch o.Health {
	case status.ObjectHealthy:
		c.Tone = ready
		if o.Drifted {
			c = condition{warning, "Drifted"}
		}
	case status.ObjectProgressing:
		c.Tone = moving
	case status.ObjectFailed, status.ObjectMissing:
		c.Tone = failed
	case status.ObjectPending:
		c.Tone = waiting
	case status.ObjectLeftGit:
		c.Tone = warning
	case status.ObjectUnknown:
	}
	return c
}

// driftList is how an App's objects differ from Git.
type driftList struct {
	// Reported is true if drift is left as it is.
	Reported bool
	Fields   paged[driftRow]
	Repaired object.Finding
	At       time.Time
}

// driftRow is one field, or else a Detail of an object whose fields are not known.
type driftRow struct {
	Object, Path, InGit, InCluster string
	ChangedBy, Detail              string
}

func driftListOf(app *status.App, objects status.Objects, q query) driftList {
	var rows []driftRow
	explained := map[string]bool{}
	for _, o := range objects.Items {
		for _, field := range o.Fields {
			rows = append(rows, driftRow{Object: o.String(), Path: field.Path, InGit: fieldValue(field.To), InCluster: fieldValue(field.From), ChangedBy: o.ChangedBy})
			explained[o.String()] = true
		}
	}
	// The reconciler's own report stands in for an object that the user may not read.
	for _, finding := range slices.Concat(app.Contested.First, app.Drifted.First) {
		if !explained[finding.Object] {
			rows, explained[finding.Object] = append(rows, driftRow{Object: finding.Object, Detail: finding.Detail}), true
		}
	}
	for _, o := range objects.Items {
		if o.Drifted && !explained[o.String()] {
			rows = append(rows, driftRow{Object: o.String(), ChangedBy: o.ChangedBy, Detail: "it has changed since Exclave wrote it"})
		}
	}
	return driftList{app.DriftMode == fleet.DriftReport, pageOf(rows, q, driftPage, fieldsShown, "Fields"), app.LastRepair.Finding, app.LastRepair.At}
}

// fieldValue is empty for a field that is not set.
func fieldValue(value json.RawMessage) string {
	text := string(value)
	// As JSON, "<" and a line's end would be spelled as escapes.
	if plain := ""; json.Unmarshal(value, &plain) == nil && plain != "" {
		text = `"` + plain + `"`
	}
	return phrase.Shorten(text, longestField)
}

// heldRow is an object that has left Git and is not deleted, or a count of More that the status does not name.
type heldRow struct {
	object.Finding
	App  ref
	More int
}

func heldRows(app ref, held state.Findings) []heldRow {
	rows := mapped(held.First, func(f object.Finding) heldRow { return heldRow{Finding: f, App: app} })
	if more := held.Count - len(held.First); more > 0 {
		rows = append(rows, heldRow{App: app, More: more})
	}
	return rows
}
