package child

import (
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text"
)

// draft is an object that has been read or built, and has yet to be checked.
type draft struct {
	object.Object
	value map[string]any
	// written is its document, or nil if kustomize renamed or generated it.
	written *writtenObject
	place   func(flaw) text.Position
	// origin is nil unless a chart rendered it.
	origin *chartOrigin
}

// draftSet is what one file or one run of kustomize gave.
type draftSet struct {
	drafts   []draft
	problems fleet.Problems
	// leftOut counts the objects that are marked as never to be applied.
	leftOut int
}

// part checks the drafts as a Cluster's manifests.
func (s draftSet) part() *Part {
	part := &Part{Problems: s.problems, LeftOut: s.leftOut}
	for _, d := range s.drafts {
		part.add(d.Object, checkObject(d.Object, d.value, checkHooks(d.value)), d.place)
	}
	return part
}

// Distinct drops what overlapping paths list twice, and reports an object that is stated twice. It reuses the slice.
func Distinct(objects []object.Object) ([]object.Object, fleet.Problems) {
	first := make(map[object.Identity]int, len(objects))
	kept := objects[:0]
	var problems fleet.Problems
	for _, o := range objects {
		id := o.Identity()
		switch i, seen := first[id]; {
		case !seen:
			first[id] = len(kept)
			kept = append(kept, o)
		case kept[i].Position != o.Position || string(kept[i].JSON) != string(o.JSON):
			problems = append(problems, ProblemAt(o.Position, "%s is a duplicate of the one at %s, in the same cluster; remove one, or change it with a patch",
				o.Ref().Quoted(), kept[i].Position)...)
		}
	}
	return kept, problems
}
