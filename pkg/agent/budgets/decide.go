// Package budgets makes a host's evictions respect the home's PodDisruptionBudgets.
//
// A budget's pods may be spread over the home and several hosts, and only the home sees
// them all. So each host gets a copy whose minAvailable is a number: its healthy pods, less
// the evictions that it may make. Hosts do not get the same eviction at once. They split
// what the home allows, or take turns, and a host that is draining a node reserves its
// evictions at home first, in status.disruptedPods, as the home's own Eviction API does.
package budgets

import (
	"slices"
	"time"

	policyv1 "k8s.io/api/policy/v1"
)

const (
	// settleTime is how long other clusters get to see a reservation, and to report an eviction that they made just before it.
	settleTime = 3 * time.Second
	// usableUntil is the age up to which a reservation is used. kubectl drain tries every five seconds.
	usableUntil = 15 * time.Second
	// heldUntil is the age at which it is given back.
	heldUntil = usableUntil + settleTime
	// idlePause follows a reservation that nobody used. A node may stay cordoned for days, and must not block other clusters' drains.
	idlePause = time.Minute
	// turnLength is how long one host may evict when there is not enough for each.
	turnLength = 30 * time.Second
)

// replica is a home pod that a budget selects.
type replica struct {
	name string
	// link is the ID of the link that runs it, or empty at home.
	link string
	// healthy is true when the home counts it: it is Ready there, and not being deleted.
	healthy bool
	// healthyInHost and draining are known only of this link's pods. The second is true on a node that is being emptied.
	healthyInHost, draining bool
}

// history is what is remembered of a budget's reservations. Losing it costs only a pause.
type history struct {
	// draining is how many pods were waiting when the last reservation was made.
	draining    int
	pausedUntil time.Time
}

// plan is what to do about one budget.
type plan struct {
	// minAvailable and evictUnhealthy are for the host's copy.
	minAvailable   int
	evictUnhealthy bool
	// reserve and release name pods to add to the home's status.disruptedPods, and to take out.
	reserve, release []string
	history          history
	// again is when time alone may change the plan, or zero.
	again time.Duration
}

// tally counts a budget's pods as one link sees them.
type tally struct {
	// spare is how many more healthy pods there are than the budget asks for, less those that others are evicting.
	spare int
	// here counts the link's pods that the host or the home takes for healthy.
	here                  int
	unhealthyHere, spread bool
	// links are those with healthy pods, sorted.
	links []string
	// draining holds the link's healthy pods on nodes that are being emptied.
	draining []string
}

func count(link string, budget *policyv1.PodDisruptionBudget, replicas []replica) tally {
	t := tally{spare: -int(budget.Status.DesiredHealthy)}
	for _, r := range replicas {
		ours := r.link == link
		if ours && (r.healthy || r.healthyInHost) {
			t.here++
		} else if ours {
			t.unhealthyHere = true
		}
		if !r.healthy {
			continue
		}
		if _, disrupted := budget.Status.DisruptedPods[r.name]; !disrupted || ours && r.draining {
			t.spare++
		}
		if r.link != "" {
			t.links = append(t.links, r.link)
		}
		if !ours {
			t.spread = true
		} else if r.draining {
			t.draining = append(t.draining, r.name)
		}
	}
	slices.Sort(t.links)
	slices.Sort(t.draining)
	t.links = slices.Compact(t.links)
	return t
}

// decide counts the pods itself, as the budget's status may not yet show the last eviction.
func decide(link string, budget *policyv1.PodDisruptionBudget, replicas []replica, past history, now time.Time) plan {
	t, p := count(link, budget, replicas), plan{history: past}
	held, usable := p.reviewReservations(link, budget, replicas, t, now)
	free := min(int(budget.Status.DisruptionsAllowed), t.spare-held)
	if budget.Status.ObservedGeneration < budget.Generation {
		free, usable = min(free, 0), 0
	}

	evictions := free
	switch paused := now.Before(p.history.pausedUntil); {
	case t.spread && len(t.draining) > 0 && !paused:
		evictions = min(usable, t.spare)
		for _, name := range t.draining {
			if _, reserved := budget.Status.DisruptedPods[name]; !reserved && len(p.reserve) < free {
				p.reserve, p.history.draining = append(p.reserve, name), len(t.draining)
			}
		}
	case t.spread && free > 0:
		evictions = p.share(link, t.links, free, now)
	}
	if len(t.draining) > 0 {
		p.lookAgain(p.history.pausedUntil.Sub(now))
	}
	p.minAvailable = max(t.here-evictions, 0)

	// The home lets an unhealthy pod go while the budget is met. The copy's own numbers cannot always say that.
	policy := budget.Spec.UnhealthyPodEvictionPolicy
	p.evictUnhealthy = policy != nil && *policy == policyv1.AlwaysAllow || t.unhealthyHere && t.spare >= 0 && budget.Status.DesiredHealthy > 0
	return p
}

// reviewReservations releases those that are over. It returns how many healthy pods
// are reserved for draining, and how many of those reservations may be used now.
func (p *plan) reviewReservations(link string, budget *policyv1.PodDisruptionBudget, replicas []replica, t tally, now time.Time) (held, usable int) {
	for _, r := range replicas {
		since, reserved := budget.Status.DisruptedPods[r.name]
		if !reserved || r.link != link {
			continue
		}
		age, waiting := now.Sub(since.Time), r.healthy && r.draining
		if waiting {
			held++
		}
		switch {
		case age < settleTime: // It may also be an eviction at home, whose pod is about to be deleted.
			p.lookAgain(settleTime - age)
		case age >= heldUntil, r.healthy && (!r.draining || !t.spread):
			p.release = append(p.release, r.name)
			if waiting && t.spare > 0 && len(t.draining) >= p.history.draining {
				p.history.pausedUntil = now.Add(idlePause)
			}
		case waiting && age < usableUntil:
			usable++
			p.lookAgain(usableUntil - age)
		default:
			p.lookAgain(heldUntil - age)
		}
	}
	return held, usable
}

// share returns a link's part of the evictions that are free. Turns go by the clock, with a gap between them.
func (p *plan) share(link string, links []string, free int, now time.Time) int {
	place := slices.Index(links, link)
	if place < 0 {
		return 0
	}
	if free >= len(links) {
		return free / len(links)
	}
	round := turnLength * time.Duration(len(links))
	sinceTurn := (time.Duration(now.UnixNano()) - time.Duration(place)*turnLength) % round
	if left := turnLength - settleTime - sinceTurn; left > 0 {
		p.lookAgain(left)
		return free
	}
	p.lookAgain(round - sinceTurn)
	return 0
}

func (p *plan) lookAgain(after time.Duration) { p.again = sooner(p.again, after) }

// sooner takes a duration that is not positive for never.
func sooner(a, b time.Duration) time.Duration {
	if b > 0 && (a <= 0 || b < a) {
		return b
	}
	return a
}
