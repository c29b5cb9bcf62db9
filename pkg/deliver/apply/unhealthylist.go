package apply

// UnhealthyObject is a manifest that is written and not healthy.
type UnhealthyObject struct {
	Finding
	// Receipt changes when the object's content does.
	Receipt Receipt
}

// Unhealthy lists what Summary only counts.
func (a *Applier) Unhealthy() []UnhealthyObject {
	var all []UnhealthyObject
	for _, k := range a.order {
		for _, o := range k.unhealthy.objects {
			all = append(all, UnhealthyObject{Finding{RefOf(o.Object).String(), o.why}, o.Receipt})
		}
	}
	return all
}
