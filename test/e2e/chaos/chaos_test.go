// Package chaos runs seeded sequences of overlapping faults against whole clusters, in which the
// reconcilers, the agents and the relays are pods. Each lab starts on the released version, and is
// upgraded while the faults go on. Every write to etcd is judged, and every call that a pod makes.
//
// A seed fixes the faults and their times. It cannot fix how the processes race.
package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/podtest"
)

var (
	seedFlag   = flag.Uint64("seed", 1, "the first sequence's seed; 0 picks one")
	faultsFlag = flag.Int("faults", 0, "how many faults to run")
)

const (
	sequenceLength = 125
	// There is no way back to the released version, so another upgrade from it takes another lab.
	sequencesInALab = 2
)

const (
	runsOnce     faults.Invariant = "a pod runs once"
	keepsRunning faults.Invariant = "nothing that runs is stopped without cause"
	nodesStay    faults.Invariant = "a virtual node stays"
	rightAnswer  faults.Invariant = "a call never reaches a wrong pod or Service"
	steered      faults.Invariant = "every pod of an offloaded namespace is steered"
	dataStays    faults.Invariant = "a volume's data stays"
	ownOnly      faults.Invariant = "nothing of the host's own changes"
	isolated     faults.Invariant = "a shared host keeps its homes apart"
	equalsGit    faults.Invariant = "the clusters equal Git"
	recovers     faults.Invariant = "everything recovers"
)

func TestChaos(t *testing.T) {
	if *faultsFlag == 0 {
		t.Skip("run make chaos-clusters")
	}
	seed := *seedFlag
	if seed == 0 {
		seed = 1 + rand.Uint64N(1_000_000)
	}
	t.Logf("seed %d", seed)
	began, tally := time.Now(), &faults.Tally{}
	// A lab in which a sequence has failed is given up, and the run goes on in the next.
	for left := *faultsFlag; left > 0; {
		first, before := seed, left
		t.Run(fmt.Sprint("seed=", first), func(t *testing.T) {
			w := newWorld(t, tally)
			defer func() { w.record().count(tally) }()
			for seed < first+sequencesInALab && left > 0 {
				steps := plan(seed, min(sequenceLength, left))
				seed, left = seed+1, left-len(steps)
				if !w.sequence(seed-1, steps) {
					t.Fatalf("to run it again: make chaos-clusters SEED=%d FAULTS=%d", first, before-left)
				}
			}
			w.checkIsolationIsTheAgents()
		})
		if left == before {
			return // The lab was skipped, or did not start.
		}
	}
	t.Logf("%d faults in %s:\n%s", inflicted(tally), time.Since(began).Round(time.Second), tally)
}

func inflicted(tally *faults.Tally) (sum int) {
	for _, k := range kinds {
		sum += tally.Count(k.name)
	}
	return sum
}

// sequence runs faults, lets the fleet settle, and reports whether all that must hold did.
func (w *world) sequence(seed uint64, steps []step) bool {
	began := time.Now()
	found := w.play(steps)
	healed := time.Now()
	found = append(found, w.settle()...)
	found = append(w.record().judge(), found...)
	story := w.story.take()
	if len(found) > 0 {
		w.Errorf("seed %d failed:\n%s\nits sequence was:\n%s", seed, found, strings.Join(story, "\n"))
		return false
	}
	w.Logf("%s seed %d: clean; %d faults in %s, settled in %s", faults.Clock(began), seed, len(steps), healed.Sub(began).Round(time.Second), time.Since(healed).Round(time.Second))
	return true
}

// checkIsolationIsTheAgents shows that the agent has taken over a policy that the released reconciler wrote.
// What it allows would add to a policy that denies all, so the agent must take it away.
func (w *world) checkIsolationIsTheAgents() {
	w.lab.Cluster(hq).Apply(w, "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {namespace: shop, name: deny-all}, spec: {podSelector: {}, policyTypes: [Ingress]}}")
	podtest.AwaitGone(w, w.lab.Cluster(east), &networkingv1.NetworkPolicy{}, isolation.namespace, isolation.name)
}
