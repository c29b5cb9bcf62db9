package apply

import (
	"cmp"
	"slices"
)

// ailments is the unhealthy objects of a kind, by name. They stand apart from
// the unsettled ones, so that a large rollout does not slow each pass.
type ailments struct {
	objects []ailment
	stalled int
}

type ailment struct {
	*tracked
	why     string
	stalled bool
}

// assess notes health. What Exclave generates counts towards a link's health, never a cluster's.
func (as *ailments) assess(t *tracked, live *sighting) {
	i, known := slices.BinarySearchFunc(as.objects, t, func(a ailment, t *tracked) int {
		return cmp.Or(cmp.Compare(a.Namespace, t.Namespace), cmp.Compare(a.Name, t.Name))
	})
	if known {
		if as.objects[i].stalled {
			as.stalled--
		}
		as.objects = slices.Delete(as.objects, i, i+1)
	}
	if live == nil || live.unhealthy == "" || t.Generated || t.Receipt == 0 {
		return
	}
	as.objects = slices.Insert(as.objects, i, ailment{t, live.unhealthy, live.stalled})
	if live.stalled {
		as.stalled++
	}
}

func (s *Summary) addAilments(as ailments) {
	if len(as.objects) == 0 {
		return
	}
	first := Finding{RefOf(as.objects[0].Object).String(), as.objects[0].why}
	if s.Unhealthy == 0 || first.Object < s.FirstUnhealthy.Object {
		s.FirstUnhealthy = first
	}
	s.Unhealthy += len(as.objects)
	s.Stalled = s.Stalled || as.stalled > 0
}
