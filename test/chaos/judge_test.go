package chaos

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/test/faults"
)

// judge replays etcd's history, and holds each write to the invariants.
type judge struct {
	excuses excuses
	tally   *faults.Tally
	// objects is the lab just after the change that is being judged.
	objects map[id]object
	// reached is the earliest push that can explain what Exclave last wrote to an object.
	reached map[id]int
	// ran holds the home pods that have had a host pod.
	ran map[types.UID]bool
	// lastRun holds what each Job last ran, while that is still in force.
	lastRun map[id]string
	// written holds each value that Exclave has ever given an object.
	written    map[content]bool
	appObjects map[id]appObject

	pushes []push
	found  faults.Violations
}

func newJudge(t *faults.Tally) *judge {
	return &judge{
		tally: t, objects: map[id]object{}, reached: map[id]int{}, ran: map[types.UID]bool{}, lastRun: map[id]string{},
		written: map[content]bool{}, appObjects: map[id]appObject{},
		excuses: excuses{deleted: map[types.UID]bool{}, held: map[[2]string][]time.Time{}},
	}
}

func (j *judge) review(changes []change, pushes []push) faults.Violations {
	j.pushes, j.found = pushes, nil
	for _, c := range changes {
		j.objects[c.id] = c.now
		if c.now == nil {
			delete(j.objects, c.id)
		}
		j.tally.Add("(writes judged)")
		if c.kind == "Lease" && holderOf(c.now) != "" && c.namespace == system {
			j.tally.Add("(times that a Lease was taken)")
		}
		if c.id == fallbackID(c.cluster) && c.old == nil {
			j.tally.Add("(times that the state was refused)")
		}
		j.ownership(c)
		j.borrowing(c)
		j.ignoredField(c)
		j.pruning(c)
		j.direction(c)
		j.damage(c)
		j.appWrites(c)
		j.jobs(c)
		j.pods(c)
		j.secrets(c)
	}
	return j.found
}

func (j *judge) accuse(of faults.Invariant, c change, what string) {
	j.found.Add(of, "%s %s %s", faults.Clock(c.seen), c.id, what)
}

// deletedByExclave is true of the first sign of a deletion that was not the test's. No controller runs.
func (j *judge) deletedByExclave(c change) bool {
	return !going(c.old) && going(c.now) && !j.excuses.byHand(c.old.GetUID())
}

func (j *judge) ownership(c change) {
	// Of what it did not make, Exclave writes home pods' status, and labels the namespaces that policies name.
	shared := c.cluster == home && (c.kind == pod || c.kind == namespace && slices.Contains([]string{open, kept, regional, moving}, c.name))
	switch {
	case c.old == nil, writtenByExclave(c.old) && !shared, c.kind == "Lease":
	case j.deletedByExclave(c):
		j.accuse(ownOnly, c, "was deleted")
	case isBystander(c.old), writtenByExclave(c.now) && !shared:
		j.accuse(ownOnly, c, "was changed")
	}
}

func (j *judge) pruning(c change) {
	if !j.deletedByExclave(c) || !writtenByExclave(c.old) {
		return
	}
	inForce, labels := j.pushes[j.reached[stateID(c.cluster)]], c.old.GetLabels()
	switch {
	case c.kind == namespace:
		j.accuse(prunesRight, c, "was deleted, with whatever it held")
	case slices.Contains(neverDeleted(c.cluster), c.id):
		j.accuse(prunesRight, c, "was deleted, which no commit may bring about")
	case isLockout(c.id):
		// A commit that removes every manifest removes the policy too, and no guard may prolong a lockout.
		emptied := inForce.flaw == noApps && inForce.flawed == c.cluster
		if inForce.lockout.cluster == c.cluster && !emptied && !j.excuses.late(c) {
			j.accuse(prunesRight, c, "was deleted under "+inForce.String())
		}
	case c.kind == job && valueOf(c.old) != inForce.values[c.id]:
		// A changed Job is made again.
	case c.namespace == shop:
		j.appPruning(c)
	case c.namespace == apps:
		// A commit that removes every manifest still has their values here, as it must be held back.
		if inForce.values[c.id] != "" && !j.excuses.late(c) {
			j.accuse(prunesRight, c, "was deleted under "+inForce.String())
		}
	case labels[fleetLabel] != "":
		revoked := !inForce.lendsWest && labels["exclave.dev/namespace"] == moving && labels[linkLabel] == "home-to-west"
		if !revoked && !j.excuses.late(c) {
			j.accuse(prunesRight, c, "was deleted under "+inForce.String())
		}
	case labels["exclave.dev/state-chunk"] != "":
		if strings.Contains(dataOf(j.objects[stateID(c.cluster)])["chunks"], labels["exclave.dev/state-chunk"]) {
			j.accuse(prunesRight, c, "was deleted while the state named it")
		}
	case c.kind == pod && c.cluster != home:
		if j.wanted(c.old) {
			j.accuse(prunesRight, c, "was deleted while its home pod ran")
		}
	case c.kind == secret:
		// A pod's Secret has the pod's name.
		if user := j.objects[id{c.cluster, pod, c.namespace, c.name}]; live(user) && j.wanted(user) {
			j.accuse(prunesRight, c, "was deleted while a pod used it")
		}
	}
}

// wanted reports whether a host pod's home pod is live.
func (j *judge) wanted(hosted object) bool {
	original := j.objects[id{home, pod, hosted.GetNamespace(), hosted.GetName()}]
	return live(original) && original.GetUID() == homeUID(hosted)
}

// direction holds a cluster's revision, and each manifest's value, to the order of the pushes.
func (j *judge) direction(c change) {
	var wrote string
	var explains func(push) bool
	subject := c.id
	switch {
	case c.id == stateID(c.cluster) || c.id == fallbackID(c.cluster):
		subject, wrote = stateID(c.cluster), j.revisionStoredBy(c)
		explains = func(p push) bool { return p.revision() == wrote }
	case c.namespace == apps && writtenByExclave(c.now) && valueOf(c.now) != valueOf(c.old):
		wrote = valueOf(c.now)
		explains = func(p push) bool { return p.values[c.id] == wrote }
	}
	if wrote == "" || wrote == handValue {
		return
	}
	could := func(p push) bool { return p.at.Before(c.seen) && p.takenBy(c.cluster) && explains(p) }
	from := j.reached[subject]
	switch ahead := slices.IndexFunc(j.pushes[from:], could); {
	case ahead >= 0:
		j.reached[subject] = from + ahead
	case !slices.ContainsFunc(j.pushes, could):
		j.accuse(equalsGit, c, "got "+wrote+", which no good commit has")
	case c.namespace == apps && j.excuses.late(c):
		j.tally.Add("(old values that a cut delivered late)")
	default:
		j.accuse(onlyForwards, c, "went back to "+wrote+" from "+j.pushes[from].String())
	}
}

// damage is Exclave's own doing or a false alarm, since no fault touches the stored state.
func (j *judge) damage(c change) {
	// A deletion of old chunks names no one Secret, and what it did is told only with the next save.
	const longestDelay = 30 * time.Second
	if c.id == stateID(c.cluster) && stateOf(c.now).damaged() && !stateOf(c.old).damaged() && !j.excuses.heldWithin(longestDelay, c.cluster, "secrets", c.seen) {
		j.accuse(stateHolds, c, "says: "+describe(c.now))
	}
}

// revisionStoredBy is empty for a write that leaves the cluster's revision alone. While there
// is a fallback record, the state's ConfigMap may get a status beside its older revision.
func (j *judge) revisionStoredBy(c change) string {
	switch isFallback := c.id == fallbackID(c.cluster); {
	case isFallback && c.now == nil:
		return stateOf(j.objects[stateID(c.cluster)]).Revision
	case !isFallback && j.objects[fallbackID(c.cluster)] != nil && stateOf(c.now).Revision == stateOf(c.old).Revision:
		return ""
	}
	return stateOf(c.now).Revision
}

func (j *judge) pods(c change) {
	if uid := homeUID(c.now); c.old == nil && uid != "" {
		// A kept pod is meant to be made again.
		if j.ran[uid] && c.namespace != kept {
			j.accuse(runsOnce, c, "was made a second time for one home pod")
		}
		j.ran[uid] = true
		j.tally.Add("(pods that ran)")
	}
	if ended, ok := c.now.(*corev1.Pod); ok && c.cluster == home && live(c.old) && finished(ended) {
		for _, host := range hosts {
			if hosted := j.objects[id{host, pod, c.namespace, c.name}]; live(hosted) && homeUID(hosted) == ended.UID {
				j.accuse(prunesRight, c, "was ended while its host pod ran: "+ended.Status.Message)
			}
		}
	}
}

// secretMark finds what secretValue made.
var secretMark = regexp.MustCompile(`secret of ([a-z]+), may leave: (true|false)`)

// secrets looks for home's Secrets in the bytes of whatever a host stores.
func (j *judge) secrets(c change) {
	if c.cluster == home {
		return
	}
	for _, mark := range secretMark.FindAllSubmatch(c.stored, -1) {
		j.tally.Add("(Secrets that crossed)")
		if string(mark[2]) != "true" || !j.mayCross(string(mark[1]), c) {
			j.accuse(secretsStay, c, "holds the "+string(mark[0]))
		}
	}
}

// mayCross is true if any commit since the fleet last settled lets a namespace run in a change's cluster.
func (j *judge) mayCross(namespace string, c change) bool {
	for _, p := range slices.Backward(j.pushes) {
		if p.at.After(c.seen) {
			continue
		}
		if lets := p.lets(namespace, c.cluster); lets || p.first {
			return lets
		}
	}
	return false
}

// excuses are what etcd's history cannot show.
type excuses struct {
	mu      sync.Mutex
	deleted map[types.UID]bool
	held    map[[2]string][]time.Time
}

func (e *excuses) deletedByHand(uid types.UID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.deleted[uid] = true
}

func (e *excuses) byHand(uid types.UID) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.deleted[uid]
}

// deliveredLate notes a write that was sent before or during a cut, and is passed on at its end.
func (e *excuses) deliveredLate(cluster, name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.held[[2]string{cluster, name}] = append(e.held[[2]string{cluster, name}], time.Now())
}

// late is true of a change that such a write can have made. A sender cannot call one back,
// so the promise is only that the holder of the Lease undoes it, which the end state shows.
func (e *excuses) late(c change) bool { return e.heldWithin(2*time.Second, c.cluster, c.name, c.seen) }

func (e *excuses) heldWithin(limit time.Duration, cluster, name string, before time.Time) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.ContainsFunc(e.held[[2]string{cluster, name}], func(at time.Time) bool { return before.After(at) && before.Sub(at) < limit })
}
