package chaos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/test/faults"
)

// fault is one kind of thing that goes wrong.
type fault struct {
	name string
	// weight is how often it comes, beyond once in each sequence.
	weight int
	// long is the chance that it lasts until another process has taken over and moved on.
	long float64
	// do says what it did, or nothing if its target was in that state already.
	// undo is nil for what is over at once.
	do func(*world, step) (what string, undo func())
}

var generalFaults = []fault{
	{"good commit", 6, 0, func(w *world, s step) (string, func()) { return w.repo.commit(s.dice, nil), nil }},
	{"bad commit", 3, 0, badCommit},
	{"policy commit", 0, 0, policyCommit},
	{"a policy refuses Exclave's writes", 1, 0.8, lockOut},
	{"force-push", 2, 0, func(w *world, s step) (string, func()) { return w.repo.forcePush(s.dice), nil }},
	{"hand edit", 5, 0, editManifest},
	{"hand edit in a host", 4, 0, editHost},
	{"kill -9 a reconciler", 1, 0.2, kill(reconciler)},
	{"kill -9 an agent", 1, 0.2, kill(agent)},
	{"SIGSTOP a reconciler", 1, 0.7, freeze(reconciler)},
	{"SIGSTOP an agent", 1, 0.7, freeze(agent)},
	{"API server restarted", 0, 0, restartAPIServer},
	{"etcd compacted", 1, 0, compact},
	{"link cut", 3, 0.5, spoil(cut)},
	{"cut from Git", 0, 1, cutFromGit},
	{"replies of 429", 2, 0.3, spoil(throttled)},
	{"replies of 500", 2, 0.3, spoil(failing)},
	{"replies lost after the write", 4, 0.5, spoil(forgetful)},
}

func badCommit(w *world, s step) (string, func()) {
	return w.repo.commit(s.dice, func(c *commit) { c.flaw, c.flawed = faults.Pick(s.dice, flaws...), s.cluster }), nil
}

func policyCommit(w *world, s step) (string, func()) {
	return w.repo.commit(s.dice, func(c *commit) { c.lendsWest = !c.lendsWest }), nil
}

// targets lists a role's two processes. The holder of the Lease comes first three times in four.
func (w *world) targets(of role, s step) []*member {
	both := slices.Clone(w.members[of])
	if w.holds(both[1], s.cluster) != (s.dice.IntN(4) == 0) {
		slices.Reverse(both)
	}
	return both
}

func kill(of role) func(*world, step) (string, func()) {
	return func(w *world, s step) (string, func()) {
		for _, m := range w.targets(of, s) {
			if !m.spared && m.kill() {
				return m.name, m.start
			}
		}
		return "", nil
	}
}

func freeze(of role) func(*world, step) (string, func()) {
	return func(w *world, s step) (string, func()) {
		m := w.targets(of, s)[0]
		if thaw := m.freeze(); thaw != nil {
			return m.name, thaw
		}
		return "", nil
	}
}

// spoil acts on one process's way to one cluster or, one time in three, to all.
func spoil(how trouble) func(*world, step) (string, func()) {
	return func(w *world, s step) (string, func()) {
		return spoilWayOf(faults.Pick(s.dice, reconciler, agent), how)(w, s)
	}
}

func spoilWayOf(of role, how trouble) func(*world, step) (string, func()) {
	return func(w *world, s step) (string, func()) {
		m, names := w.targets(of, s)[0], []string{s.cluster}
		if s.dice.IntN(3) == 0 {
			names = slices.Clone(clusters)
		}
		if names = slices.DeleteFunc(names, func(name string) bool { return !m.gateways[name].begin(how) }); len(names) == 0 {
			return "", nil
		}
		what, reset := fmt.Sprintf("%s to %s", m.name, strings.Join(names, ", ")), how == cut && s.dice.IntN(2) == 0
		if reset {
			what += ", losing what was sent"
		}
		return what, func() {
			for _, name := range names {
				if reset {
					m.gateways[name].reset()
				}
				m.gateways[name].end(how)
			}
		}
	}
}

// cutFromGit lets a reconciler fall behind, and at the end freezes the other, so that it takes over.
func cutFromGit(w *world, s step) (string, func()) {
	both := w.targets(reconciler, s)
	both[1].git.Stall()
	return fmt.Sprintf("%s, after which %s is frozen", both[1].name, both[0].name), func() {
		defer both[1].git.Resume()
		if thaw := both[0].freeze(); thaw != nil {
			defer thaw()
		}
		s.wait(2 * leaseDuration)
	}
}

// restartAPIServer comes once in a sequence, so no two overlap.
func restartAPIServer(w *world, s step) (string, func()) {
	c := w.lab.Cluster(s.cluster)
	c.KillAPIServer()
	for _, m := range w.everyone() {
		m.gateways[c.Name].shut()
	}
	return c.Name, func() {
		for _, m := range w.everyone() {
			m.gateways[c.Name].open()
		}
		if err := c.StartAPIServer(w.Context()); err != nil {
			w.Error(err)
		}
	}
}

func compact(w *world, _ step) (string, func()) {
	revision, err := w.history.compact(w.Context())
	if err != nil {
		w.Logf("etcd was not compacted: %v", err)
		return "", nil
	}
	return fmt.Sprint("at revision ", revision), nil
}
