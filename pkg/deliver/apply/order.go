package apply

import (
	"cmp"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/object/marks"
)

// step is a place in the order of an App's objects: a phase, and a sync wave within it.
type step struct {
	phase marks.Phase
	wave  int
}

// setupPhase has what even a PreSync hook needs in order to be written.
const setupPhase = marks.PreSync - 1

func stepOf(ref object.Ref, order marks.Order) step {
	if !order.Hook && !order.StatesWave && (ref.Is("", "Namespace") || ref.IsCRD()) {
		return step{phase: setupPhase}
	}
	return step{phase: order.Phase, wave: order.Wave}
}

func (s step) compare(other step) int {
	return cmp.Or(cmp.Compare(s.phase, other.phase), cmp.Compare(s.wave, other.wave))
}

// progress is how far an object has come. A lesser one is the better reason to give for a wait.
type progress int

const (
	progressFailed progress = iota
	progressUnwritten
	progressUnhealthy
	progressDone
)

// orderInput is what decideOrder needs to know of an object.
type orderInput struct {
	step     step
	progress progress
	// isNew is true when this text has yet to be written. Nothing else waits, so drift is always repaired.
	isNew bool
	// changesRights is true of a role or binding that exists: a right that was taken away must not wait.
	changesRights bool
}

// decideOrder says which objects must wait, and for which one: the worst of the
// first step that is not done. blocker is -1 when none has to wait.
func decideOrder(objects []orderInput) (held []bool, blocker int) {
	first := -1
	for i, o := range objects {
		if o.progress != progressDone && (first < 0 || cmp.Or(o.step.compare(objects[first].step), cmp.Compare(o.progress, objects[first].progress)) < 0) {
			first = i
		}
	}
	held, blocker = make([]bool, len(objects)), -1
	for i, o := range objects {
		if first >= 0 && o.isNew && !o.changesRights && o.step.compare(objects[first].step) > 0 {
			held[i], blocker = true, first
		}
	}
	return held, blocker
}
