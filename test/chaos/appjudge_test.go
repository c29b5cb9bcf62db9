package chaos

import (
	"slices"
	"strings"
)

// appObject is what the judge remembers of one of an App's objects.
type appObject struct {
	// last is what Exclave last wrote, and reached the earliest push that can explain that.
	last    string
	reached int
	// failed is the value that a rollback took away, until Git brings another.
	failed string
}

// appWrites holds each new value of an App's object to Git, to dependencies, to waves and to the order of the pushes.
func (j *judge) appWrites(c change) {
	wrote := valueOf(c.now)
	if !writtenByExclave(c.now) || wrote == valueOf(c.old) || wrote == handValue {
		return
	}
	isNew := !j.written[content{c.id, wrote}]
	j.written[content{c.id, wrote}] = true
	p, isApps := partOf(c.id)
	if !isApps {
		return
	}
	offers := slices.DeleteFunc(slices.Clone(j.pushesBefore(c)), func(from push) bool { return !from.offers(p, c.cluster, wrote) })
	if len(offers) == 0 {
		j.accuse(equalsGit, c, "got "+wrote+", which no commit has that builds and does not suspend it")
		return
	}
	if isNew {
		j.tally.Add("(new values of Apps' objects)")
		j.appOrder(c, p, offers)
	}
	j.appDirection(c, p, !isNew && !offers[0].apps[p].fails(c.cluster))
}

// offers is true if a cluster may take a value of an App from the commit.
func (c commit) offers(p part, cluster, value string) bool {
	return c.builds(p) && !c.apps[p].suspended(cluster) && c.value(p) == value
}

func (j *judge) pushesBefore(c change) []push {
	if later := slices.IndexFunc(j.pushes, func(p push) bool { return !p.at.Before(c.seen) }); later >= 0 {
		return j.pushes[:later]
	}
	return j.pushes
}

// appOrder wants one commit with the new content for which all that goes first has been written. No late delivery excuses it.
func (j *judge) appOrder(c change, p part, offers []push) {
	offers = slices.DeleteFunc(offers, func(from push) bool { return !j.dependenciesMet(from.commit, p, c.cluster) })
	if len(offers) == 0 {
		j.accuse(dependenciesFirst, c, "got "+valueOf(c.now)+" before what it depends on was healthy on the same commit's content")
		return
	}
	passed := func(from push) bool {
		return !slices.ContainsFunc(firstWave, func(lower string) bool {
			return !from.apps[p].suspended(lower) && !j.wasHealthy(from.commit, p, lower)
		})
	}
	if c.cluster == west && !slices.ContainsFunc(offers, passed) {
		j.accuse(wavesHold, c, "got "+valueOf(c.now)+" before that was healthy in the first wave")
	}
}

func (j *judge) dependenciesMet(from commit, p part, cluster string) bool {
	if p == extra {
		// Every commit to the manifests changes this one.
		first := lastingManifests(cluster)[0]
		return j.written[content{first, from.values[first]}]
	}
	return !slices.ContainsFunc(p.dependencies(), func(dependency part) bool { return !j.wasHealthy(from, dependency, cluster) })
}

// wasHealthy is true once all of a commit's content of an App has been written, if it is healthy there.
func (j *judge) wasHealthy(from commit, p part, cluster string) bool {
	unwritten := func(at id) bool { return at.name != wanderer && !j.written[content{at, from.value(p)}] }
	return from.builds(p) && !from.apps[p].fails(cluster) && !slices.ContainsFunc(from.objectsOf(p, cluster), unwritten)
}

// appDirection explains a value by the earliest push that has it or, if it was once healthy here, that calls for a rollback.
func (j *judge) appDirection(c change, p part, restorable bool) {
	wrote, o := valueOf(c.now), j.appObjects[c.id]
	if wrote == o.last {
		return // It is a repair.
	}
	pushes, from := j.pushesBefore(c), o.reached
	for wrote == o.failed && from < len(pushes) && pushes[from].builds(p) && pushes[from].value(p) == o.failed {
		from++
	}
	byGit := slices.IndexFunc(pushes[from:], func(later push) bool { return later.offers(p, c.cluster, wrote) })
	byRollback := slices.IndexFunc(pushes[o.reached:], func(later push) bool {
		return restorable && later.value(p) != wrote && later.rollsBack(p, c.cluster)
	})
	switch {
	case j.excuses.late(c):
		// It may be anything that was ever sent, so it says nothing of where the App is.
		j.tally.Add("(values of Apps that a cut may have delivered late)")
	case byRollback >= 0 && (byGit < 0 || o.reached+byRollback < from+byGit):
		if byGit < 0 {
			j.tally.Add("(Apps' objects that were rolled back)")
		}
		j.appObjects[c.id] = appObject{last: wrote, reached: o.reached + byRollback, failed: pushes[o.reached+byRollback].value(p)}
	case byGit >= 0:
		j.appObjects[c.id] = appObject{last: wrote, reached: from + byGit}
	case wrote == o.failed:
		j.accuse(staysRolledBack, c, "got "+wrote+" again")
	default:
		j.accuse(onlyForwards, c, "went back to "+wrote+" from "+pushes[o.reached].String())
	}
}

// rollsBack is true if a cluster that takes the commit's content of an App may undo it.
func (c commit) rollsBack(p part, cluster string) bool {
	return p.rollsBack() && cluster != west && c.builds(p) && c.apps[p].failsIn != ""
}

// appPruning lets an App's object go only if a later commit lacks it, or its content may have been rolled back.
func (j *judge) appPruning(c change) {
	p, isApps := partOf(c.id)
	explains := func(later push) bool {
		lacks := later.builds(p) && !slices.Contains(later.objectsOf(p, c.cluster), c.id)
		return lacks || strings.Contains(c.name, "-only-") && later.rollsBack(p, c.cluster)
	}
	switch {
	case !isApps:
		j.accuse(movesKeep, c, "was deleted, though every commit has it")
	case slices.ContainsFunc(j.pushesBefore(c)[j.appObjects[c.id].reached:], explains), j.excuses.late(c):
	default:
		j.accuse(movesKeep, c, "was deleted, though every commit has it since "+j.pushes[j.appObjects[c.id].reached].String())
	}
}
