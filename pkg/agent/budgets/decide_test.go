package budgets

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

// epoch is the start of the first link's turn.
var epoch = time.Unix(0, 0).Add(6000 * turnLength)

// replicas reads words such as "east:draining". The pods are named a, b, c and so on.
func replicas(text string) []replica {
	var all []replica
	for i, word := range strings.Fields(text) {
		link, state, _ := strings.Cut(word, ":")
		all = append(all, replica{
			name: string(rune('a' + i)), link: strings.TrimPrefix(link, "home"), draining: state == "draining",
			healthy: state != "down" && state != "gated", healthyInHost: state != "down" && state != "evicted",
		})
	}
	return all
}

func TestDecide(t *testing.T) {
	const second = time.Second
	for _, c := range []struct {
		name, pods       string
		desired, allowed int32
		// reserved is the age of a reservation of pod a.
		reserved, at time.Duration
		past         history
		want         string
	}{
		{name: "all in one host", pods: "east east east", desired: 2, allowed: 1, want: "min 2"},
		{name: "which needs no reservation", pods: "east:draining east east", desired: 2, allowed: 1, want: "min 2"},
		{name: "home has not seen an eviction", pods: "east:evicted east east", desired: 2, allowed: 1, want: "min 2"},
		{name: "its status has not", pods: "east:down east east", desired: 2, allowed: 1, want: "min 2, unhealthy may go"},
		{name: "only the host takes a pod for Ready", pods: "east:gated east east", desired: 2, want: "min 3"},
		{name: "the budget is not met", pods: "east east:down home:down", desired: 2, want: "min 2"},
		{name: "pods at home count", pods: "east home home", desired: 2, allowed: 1, want: "min 0"},
		{name: "unless they are down", pods: "east home home:down", desired: 2, want: "min 1"},
		{name: "hosts split what is allowed", pods: "east east west west", desired: 2, allowed: 2, want: "min 1"},
		{name: "its turn", pods: "east west", desired: 1, allowed: 1, want: "min 0, again in 27s"},
		{name: "between turns", pods: "east west", desired: 1, allowed: 1, at: 28 * second, want: "min 1, again in 32s"},
		{name: "a drain reserves first", pods: "east:draining east:draining west", desired: 2, allowed: 1, want: "min 2, reserve [a]"},
		{name: "waits", pods: "east:draining west", desired: 1, reserved: second, want: "min 1, again in 2s"},
		{name: "and goes ahead", pods: "east:draining west", desired: 1, reserved: 5 * second, want: "min 0, again in 10s"},
		{name: "unless another was quicker", pods: "east:draining west west:down", desired: 2, reserved: 5 * second, want: "min 1, again in 10s"},
		{name: "an unused reservation ends", pods: "east:draining west", desired: 1, reserved: 20 * second, past: history{draining: 1}, want: "min 1, release [a], again in 1m0s"},
		{name: "a used one needs no pause", pods: "east:draining west", desired: 1, reserved: 20 * second, past: history{draining: 2}, want: "min 1, release [a]"},
		{name: "in the pause nothing is reserved", pods: "east:draining home", desired: 1, allowed: 1, past: history{pausedUntil: epoch.Add(second)}, want: "min 0, again in 1s"},
		{name: "an uncordon ends it", pods: "east west", desired: 1, reserved: 5 * second, want: "min 1, release [a]"},
		{name: "an eviction at home is left alone", pods: "east east", desired: 1, reserved: second, want: "min 2, again in 2s"},
	} {
		now := epoch.Add(c.at)
		budget := &policyv1.PodDisruptionBudget{Status: policyv1.PodDisruptionBudgetStatus{DesiredHealthy: c.desired, DisruptionsAllowed: c.allowed}}
		if c.reserved > 0 {
			budget.Status.DisruptedPods = map[string]metav1.Time{"a": {Time: now.Add(-c.reserved)}}
		}
		p := decide("east", budget, replicas(c.pods), c.past, now)
		got := fmt.Sprint("min ", p.minAvailable)
		if p.evictUnhealthy {
			got += ", unhealthy may go"
		}
		if p.reserve != nil {
			got += fmt.Sprint(", reserve ", p.reserve)
		}
		if p.release != nil {
			got += fmt.Sprint(", release ", p.release)
		}
		if p.again > 0 {
			got += fmt.Sprint(", again in ", p.again)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestABudgetThatHomeHasNotJudgedAllowsNothing(t *testing.T) {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Status: policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, DisruptionsAllowed: 2}}
	if p := decide("east", budget, replicas("east east"), history{}, epoch); p.minAvailable != 2 {
		t.Errorf("minAvailable is %d", p.minAvailable)
	}
}

func TestHostsTogetherNeverAllowMoreThanHome(t *testing.T) {
	word := rapid.StringMatching(`(home|east|west|north)(:down|:draining)?`)
	rapid.Check(t, func(t *rapid.T) {
		pods := replicas(strings.Join(rapid.SliceOfN(word, 1, 9).Draw(t, "pods"), " "))
		healthyOn := func(links ...string) int {
			return len(slices.DeleteFunc(slices.Clone(pods), func(r replica) bool { return !r.healthy || !slices.Contains(links, r.link) }))
		}
		budget := &policyv1.PodDisruptionBudget{Status: policyv1.PodDisruptionBudgetStatus{DesiredHealthy: rapid.Int32Range(0, 9).Draw(t, "desired")}}
		spare := max(healthyOn("", "east", "west", "north")-int(budget.Status.DesiredHealthy), 0)
		now, histories := epoch, map[string]history{}
		for range 30 {
			now = now.Add(time.Duration(rapid.IntRange(1, 20).Draw(t, "seconds")) * time.Second)
			budget.Status.DisruptionsAllowed = int32(spare - len(budget.Status.DisruptedPods))
			total, next := 0, budget
			for _, link := range rapid.Permutation([]string{"east", "west", "north"}).Draw(t, "order") {
				p := decide(link, budget, pods, histories[link], now)
				total += max(healthyOn(link)-p.minAvailable, 0)
				// Of the writes to one version, only the first succeeds.
				if next == budget && len(p.reserve)+len(p.release) > 0 {
					next, histories[link] = withReservations(budget, p, metav1.Time{Time: now}), p.history
				}
			}
			if budget = next; total > spare || len(budget.Status.DisruptedPods) > spare {
				t.Fatalf("hosts may evict %d and have reserved %d, and home can spare %d", total, len(budget.Status.DisruptedPods), spare)
			}
		}
	})
}
