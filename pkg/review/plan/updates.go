package plan

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/object/marks"
)

const notReconciled = "a mark turns its reconciling off"

// planUpdate says what becomes of an object whose fields change in Git.
func planUpdate(before, after object.Object, fields []object.FieldChange) Change {
	marked := after.Marks()
	switch {
	case marked.Ignore:
		return changeOf(Leave, after, notReconciled)
	case marked.CreateOnly:
		return changeOf(Leave, after, "it is marked IfNotPresent, so it is never changed")
	}
	change := changeOf(Update, after, "")
	change.Fields, change.dropsClaims = fields, dropsClaims(before, after)
	switch {
	case marked.Keep:
	case after.RunsOnce() && slices.ContainsFunc(fields, func(f object.FieldChange) bool { return startsAgain(after, f) }):
		change.Recreate = RecreateAlways
	case (marked.Recreate || after.RunsOnce()) && slices.ContainsFunc(fields, mayBeImmutable):
		change.Recreate = RecreateIfImmutable
		if after.Ref().HoldsData() || deletesClaims(before, "whenDeleted") {
			change.loss = ownData
		}
	}
	return change
}

// startsAgain reports whether a run is replaced when this field changes.
func startsAgain(run object.Object, field object.FieldChange) bool {
	switch ref := run.Ref(); {
	case marks.OrderOf(run.JSON).Hook:
		return true
	case ref.Is("batch", "Job"):
		return strings.HasPrefix(field.Path, "spec.template")
	case ref.Is("", "Pod"):
		return strings.HasPrefix(field.Path, "spec.containers")
	}
	return strings.HasPrefix(field.Path, "spec") && !strings.HasSuffix(field.Path, "suspend")
}

func mayBeImmutable(field object.FieldChange) bool { return !strings.HasPrefix(field.Path, "metadata") }

// dropsClaims is true of a StatefulSet that gives up an ordinal, and deletes the claims of those.
func dropsClaims(before, after object.Object) bool {
	if !deletesClaims(after, "whenScaled") {
		return false
	}
	wasFirst, wasEnd := ordinals(before)
	first, end := ordinals(after)
	return wasEnd > wasFirst && (first > wasFirst || end < wasEnd)
}

func ordinals(set object.Object) (first, end int64) {
	first, end = gjson.GetBytes(set.JSON, "spec.ordinals.start").Int(), 1
	if replicas := gjson.GetBytes(set.JSON, "spec.replicas"); replicas.Exists() {
		end = replicas.Int()
	}
	return first, first + end
}
