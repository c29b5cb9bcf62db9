package plan

import "slices"

// ofPriorityClasses names the classes with which a host newly lets homes' pods displace its own.
func (found *risks) ofPriorityClasses(c *cluster) {
	if c.after == nil {
		return
	}
	gained := slices.DeleteFunc(slices.Clone(c.after.Hosting.PriorityClasses), func(class string) bool {
		return c.before != nil && slices.Contains(c.before.Hosting.PriorityClasses, class)
	})
	if len(gained) > 0 {
		found.add(RiskPods, c.name, "In %s, offloaded pods may now preempt other work, with the priority of %s: hosting.priorityClasses lends it.", clustersHere, names(gained, 5))
	}
}
