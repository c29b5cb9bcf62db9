package apply

import "github.com/exclave-dev/exclave/pkg/object"

// UnhealthyObject is a manifest that is written and not healthy.
type UnhealthyObject struct {
	object.Finding
	// AppliedHash changes when the object's content does.
	AppliedHash object.AppliedHash
}

// Unhealthy lists what Summary only counts.
func (a *Applier) Unhealthy() []UnhealthyObject {
	var all []UnhealthyObject
	for _, k := range a.order {
		for _, o := range k.unhealthy.objects {
			all = append(all, UnhealthyObject{object.Finding{o.Object.Ref().String(), o.why}, o.AppliedHash})
		}
	}
	return all
}
