package build

import (
	"maps"
	"slices"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// A patch can delete a hook, or put a real name in place of ${NAMESPACE}. So a
// single object's flaws count only as they stand after the Cluster's patches.

// replaceFlaws gives the objects that are about to be patched the flaws of their
// copies. A flaw that was there before keeps its place; a new one is the last patch's.
func (s *patchSet) replaceFlaws(objects []object.Object, copies []patchedCopy) {
	after := map[object.Identity]fleet.Problems{}
	for _, c := range copies {
		if c.Matched == nil {
			continue
		}
		was, now := objects[c.index].Identity(), c.Object.Identity()
		for _, flaw := range c.Flaws {
			flaw.Position = s.patches[c.Matched[len(c.Matched)-1]].Position
			if i := slices.IndexFunc(s.flaws[was], func(p fleet.Problem) bool { return p.Message == flaw.Message }); i >= 0 {
				flaw = s.flaws[was][i]
			}
			after[now] = append(after[now], flaw)
		}
		delete(s.flaws, was)
	}
	maps.Copy(s.flaws, after)
}

// takeFlaws returns the flaws of some objects, each only once.
func (s *patchSet) takeFlaws(objects []object.Object) (problems fleet.Problems) {
	for _, o := range objects {
		if len(s.flaws) == 0 {
			break
		}
		id := o.Identity()
		problems = append(problems, s.flaws[id]...)
		delete(s.flaws, id)
	}
	return problems
}

// beyondReach returns the objects that no patch can mend.
func (s *patchSet) beyondReach(objects []object.Object) []object.Object {
	return slices.DeleteFunc(slices.Clone(objects), s.mayMatch)
}
