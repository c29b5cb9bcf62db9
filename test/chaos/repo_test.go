package chaos

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/gitserver"
)

// push is one move of the branch. A force-push may bring the same commit back.
type push struct {
	commit
	at time.Time
	// first is true of the commit on which a sequence began.
	first bool
}

// repo is the Git server, and all that it has ever shown.
type repo struct {
	*gitserver.Server
	t testing.TB
	// branch begins with the commit on which this sequence did.
	branch []commit
	pushes []push
	// revertAt is when the newest lockout has lasted long enough.
	revertAt time.Time
}

func newRepo(t testing.TB) *repo {
	r := &repo{Server: gitserver.Start(t, gitserver.Options{}), t: t}
	r.publish(firstCommit(), r.Commit)
	return r
}

func (r *repo) head() commit { return r.branch[len(r.branch)-1] }

func (r *repo) beginSequence() {
	r.branch = []commit{r.head()}
	r.pushes[len(r.pushes)-1].first = true
}

// commit changes, adds and removes manifests in every cluster, and mends the last commit's flaw.
func (r *repo) commit(dice *rand.Rand, change func(*commit)) string {
	next := r.head().next(dice, len(r.pushes))
	if change != nil {
		change(&next)
	}
	return r.publish(next, r.Commit)
}

// forcePush takes the newest commit away, or puts another in its place.
func (r *repo) forcePush(dice *rand.Rand) string {
	if len(r.branch) == 1 {
		next := r.head().next(dice, len(r.pushes))
		r.branch = nil
		return "amended to " + r.publish(next, r.ForcePush)
	}
	r.branch = r.branch[:len(r.branch)-1]
	if dice.IntN(2) == 0 {
		return "amended to " + r.publish(r.head().next(dice, len(r.pushes)), r.ForcePush)
	}
	r.pushes = append(r.pushes, push{commit: r.head(), at: time.Now()})
	r.Git(r.t, "reset", "--hard", r.head().id)
	return "back to " + r.head().String()
}

func (r *repo) publish(c commit, send func(testing.TB, gitserver.Files, ...string) string) string {
	at := time.Now()
	c.id = send(r.t, c.files(), "clusters", appsFolder)
	r.branch, r.pushes = append(r.branch, c), append(r.pushes, push{commit: c, at: at})
	return c.String()
}

// commit is the test's own account of what a commit means. It shares no code with Exclave's.
type commit struct {
	id     string
	number int
	// values holds each manifest's value, which names the commit that last changed it.
	values map[id]string
	// lendsWest is true while policy lets the namespace moving run in west.
	lendsWest bool
	lockout   lockout
	flaw      flaw
	// flawed is the cluster that a flaw in manifests is in.
	flawed string
	apps   [partCount]app
	// holder is the App that has the wanderer.
	holder part
}

func (c commit) String() string {
	text := fmt.Sprintf("commit %d (%.7s), in which moving may run in west: %t", c.number, c.id, c.lendsWest)
	if c.lockout.cluster != "" {
		text += fmt.Sprintf("; a policy in %s refuses %s", c.lockout.cluster, c.lockout.resources)
	}
	if c.flaw != sound {
		text += fmt.Sprintf("; %s (%s)", c.flaw, c.flawed)
	}
	return text + fmt.Sprintf("; Apps %v, and %s has the wanderer", c.apps, c.holder)
}

func (c commit) revision() string { return "main@sha1:" + c.id }

// lastingManifests are most of a cluster's, so that no run of good commits removes over half.
func lastingManifests(cluster string) []id {
	var all []id
	for i := range 16 {
		all = append(all, id{cluster, []string{configMap, configMap, configMap, secret}[i%4], apps, fmt.Sprint("lasting-", i)})
	}
	return all
}

func firstCommit() commit {
	c := commit{values: map[id]string{}, lendsWest: true}
	for p := range partCount {
		c.apps[p].name = p.String()
	}
	for _, cluster := range clusters {
		for _, at := range slices.Concat(lastingManifests(cluster), neverDeleted(cluster), []id{
			{cluster, configMap, apps, former}, {cluster, job, apps, setup}, {cluster, job, apps, migrate},
		}) {
			c.values[at] = cluster + "@0"
		}
	}
	return c
}

func (c commit) next(dice *rand.Rand, number int) commit {
	next := commit{number: number, values: maps.Clone(c.values), lendsWest: c.lendsWest, lockout: c.lockout, apps: c.apps, holder: c.holder}
	for _, cluster := range clusters {
		value, lasting := fmt.Sprint(cluster, "@", number), lastingManifests(cluster)
		passing := slices.DeleteFunc(slices.SortedFunc(maps.Keys(c.values), id.compare), func(at id) bool {
			return at.cluster != cluster || at.kind == job || slices.Contains(lasting, at)
		})
		for i, at := range passing {
			if dice.IntN(2) == 0 || i >= 4 || at.name == former {
				delete(next.values, at)
			}
		}
		for _, at := range []id{lasting[0], faults.Pick(dice, lasting...), {cluster, faults.Pick(dice, configMap, secret), apps, fmt.Sprint("passing-", number)}} {
			next.values[at] = value
		}
		for _, at := range append(neverDeleted(cluster), id{cluster, job, apps, migrate}) {
			if dice.IntN(4) == 0 {
				next.values[at] = value
			}
		}
	}
	return next
}
