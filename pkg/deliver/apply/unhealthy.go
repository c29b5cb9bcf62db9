package apply

import (
	"cmp"
	"slices"

	"github.com/exclave-dev/exclave/pkg/object"
)

// unhealthySet is the unhealthy objects of a kind, by name. They stand apart from
// the unsettled ones, so that a large rollout does not slow each pass.
type unhealthySet struct {
	objects []unhealthyObject
	stalled int
}

type unhealthyObject struct {
	*tracked
	why     string
	stalled bool
}

// note records an object's health.
func (set *unhealthySet) note(t *tracked, h health) {
	i, known := slices.BinarySearchFunc(set.objects, t, func(o unhealthyObject, t *tracked) int {
		return cmp.Or(cmp.Compare(o.Namespace, t.Namespace), cmp.Compare(o.Name, t.Name))
	})
	if known {
		if set.objects[i].stalled {
			set.stalled--
		}
		set.objects = slices.Delete(set.objects, i, i+1)
	}
	if h.unhealthy == "" {
		return
	}
	set.objects = slices.Insert(set.objects, i, unhealthyObject{t, h.unhealthy, h.stalled})
	if h.stalled {
		set.stalled++
	}
}

// worst is the object that status names: one that has failed if any has, or else the first by name.
func (a *Applier) worst() (worst unhealthyObject, found bool) {
	for _, k := range a.order {
		if k.watch == nil || len(k.unhealthy.objects) == 0 {
			continue
		}
		first := k.unhealthy.objects[0]
		if k.unhealthy.stalled > 0 {
			first = k.unhealthy.objects[slices.IndexFunc(k.unhealthy.objects, func(o unhealthyObject) bool { return o.stalled })]
		}
		if !found || first.stalled && !worst.stalled || first.stalled == worst.stalled && first.Object.Ref().String() < worst.Object.Ref().String() {
			worst, found = first, true
		}
	}
	return worst, found
}

// health is what counts of the object towards its cluster's. What Exclave generates counts towards a link's.
func (t *tracked) health(live *liveObject) health {
	switch {
	case t.Generated, t.skip == ignoredInGit, t.skip == ignoredInCluster, t.unwritten():
		return health{}
	case live != nil:
		return live.health
	case t.AppliedHash == object.RunFailed:
		return health{unhealthy: "it failed, and has been deleted; change it in Git to run it again", stalled: true}
	case t.AppliedHash == object.RunAbandoned:
		return health{unhealthy: "it was deleted before it finished; change it in Git to run it again", stalled: true}
	case t.AppliedHash != object.RunSucceeded && t.Object.RunsOnce():
		return health{unhealthy: "how it ended is not known yet"}
	}
	return health{}
}

// UnhealthyObject is a manifest that is written and not healthy.
type UnhealthyObject struct {
	object.Finding
	App string
	// AppliedHash changes when the object's content does.
	AppliedHash object.AppliedHash
}

// Unhealthy lists what Summary only counts.
func (a *Applier) Unhealthy() []UnhealthyObject {
	var all []UnhealthyObject
	for _, k := range a.order {
		for _, o := range k.unhealthy.objects {
			all = append(all, UnhealthyObject{object.Finding{Object: o.Object.Ref().String(), Detail: o.why}, o.App, o.AppliedHash})
		}
	}
	return all
}
