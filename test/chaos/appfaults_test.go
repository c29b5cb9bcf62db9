package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/test/faults"
)

var (
	badContent = fault{"an App gets bad content", 3, 0, appCommit(spoilApp)}
	mending    = fault{"an App is fixed, reverted or resumed", 5, 0, appCommit(mendApp)}
)

// appFaults come between the others.
var appFaults = []fault{
	{"an App and its dependency change", 4, 0, appCommit(changeTogether)},
	badContent,
	{"an App does not build", 1, 0, appCommit(func(c *commit, dice *rand.Rand) { c.apps[anyApp(c, dice)].broken = true })},
	{"an App is suspended", 1, 0, appCommit(suspendApp)},
	mending,
	{"an App is renamed", 1, 0, appCommit(renameApp)},
	{"an object moves between Apps", 1, 0, appCommit(moveObject)},
	{"an App is removed, or comes back", 1, 0, appCommit(removeApp)},
	{"hand edit of an App's object", 3, 0, editApp},
}

func appCommit(change func(*commit, *rand.Rand)) func(*world, step) (string, func()) {
	return func(w *world, s step) (string, func()) {
		return w.repo.commitApps(func(c *commit) { change(c, s.dice) }), nil
	}
}

// commitApps changes nothing but Apps. It makes no commit if change does nothing.
func (r *repo) commitApps(change func(*commit)) string {
	next := r.head()
	next.number = len(r.pushes)
	change(&next)
	if next.apps == r.head().apps {
		return ""
	}
	return r.publish(next, r.Commit)
}

func anyApp(c *commit, dice *rand.Rand) part { return faults.Pick(dice, c.parts(app.present)...) }

func changeTogether(c *commit, dice *rand.Rand) {
	for _, p := range faults.Pick(dice, []part{db, api}, []part{api, web}, []part{db, web}, c.parts(app.present)) {
		c.renew(p, "")
	}
}

// spoilApp changes the App's dependants too, which must then wait. Content that fails in east alone is healthy at home.
func spoilApp(c *commit, dice *rand.Rand) {
	spoiled := faults.Pick(dice, append(c.parts(app.present), api, api)...)
	c.renew(spoiled, faults.Pick(dice, everywhere, east))
	for p := range partCount {
		if slices.Contains(p.dependencies(), spoiled) {
			c.renew(p, "")
		}
	}
}

// suspendApp never suspends it in east alone, as that would rightly let content which fails there into west.
func suspendApp(c *commit, dice *rand.Rand) {
	c.apps[anyApp(c, dice)].suspendedIn = faults.Pick(dice, everywhere, home, west)
}

func mendApp(c *commit, dice *rand.Rand) {
	if troubled := c.parts(app.troubled); len(troubled) > 0 {
		c.mend(faults.Pick(dice, troubled...), dice.IntN(2) == 0)
	}
}

func mendApps(c *commit, dice *rand.Rand) {
	for _, p := range c.parts(app.troubled) {
		c.mend(p, dice.IntN(2) == 0)
	}
}

func renameApp(c *commit, dice *rand.Rand) {
	p := anyApp(c, dice)
	c.apps[p].name = fmt.Sprint(p, "-", c.number)
}

func moveObject(c *commit, dice *rand.Rand) {
	c.move(faults.Pick(dice, slices.DeleteFunc(c.parts(app.present), func(p part) bool { return p == c.holder })...))
}

func removeApp(c *commit, dice *rand.Rand) {
	if !c.apps[extra].present() {
		c.apps[extra].name = extra.String()
		c.renew(extra, "")
		return
	}
	if c.holder == extra {
		moveObject(c, dice)
	}
	c.apps[extra] = app{}
}

func editApp(w *world, s step) (string, func()) {
	head := w.repo.head()
	return w.spoilByHand(faults.Pick(s.dice, head.objectsOf(anyApp(&head, s.dice), s.cluster)...), s.dice), nil
}

// rollback is left to no dice, since a later commit often comes before bad content has failed.
// api fails in east, home follows east back, and an unrelated commit must not try it again.
func (w *world) rollback() {
	dice, healthy := rand.New(rand.NewPCG(0, 1)), w.repo.head()
	rolledBack := func() (found faults.Violations) {
		objects, head := w.history.now(), w.repo.head()
		for _, cluster := range clusters {
			state, want := stateOf(objects[stateID(cluster)]), map[bool]string{true: "RolledBack", false: "Waiting"}[cluster != west]
			if state.Judged != head.revision() || !strings.HasPrefix(state.notReady(head.apps[api].name), want) {
				found.Add(equalsGit, "api is not %s in %s: %+v", want, cluster, state)
			}
			found = append(found, appDifferences(objects, healthy, api, cluster)...)
		}
		return found
	}
	w.repo.commitApps(func(c *commit) { c.renew(api, east) })
	w.await("the first wave to roll back", rolledBack)
	w.repo.commit(dice, func(c *commit) { c.renew(db, "") })
	w.await("it to stay so after another commit", rolledBack)
	w.repo.commitApps(func(c *commit) { c.mend(api, false) })
	w.await("the fix to reach every cluster", func() faults.Violations { return differences(w.history.now(), w.repo.head()) })
}
