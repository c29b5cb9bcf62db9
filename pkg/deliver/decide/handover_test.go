package decide

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
)

// ranked returns two reconcilers, of which the first has the better claim to the cluster "a".
func ranked() (high, low string) {
	if outranks("x", "y", "a") {
		return "x", "y"
	}
	return "y", "x"
}

func TestWhenAHolderStops(t *testing.T) {
	high, low := ranked()
	request := func(by string, cutOff, wasCutOff bool) Observed {
		return Observed{
			News: state.Annotated, Git: Git{Poll: Poll{CutOff: cutOff}},
			Record: state.Record{Successor: by, Head: state.Head{Status: state.Status{CutOff: wasCutOff}}},
		}
	}
	for name, test := range map[string]struct {
		holder string
		seen   Observed
		stops  bool
		cause  StopCause
	}{
		"no news":                     {holder: low},
		"another has written":         {low, Observed{News: state.Replaced}, true, StateReplaced},
		"asked while it has no Git":   {high, request(low, true, true), true, YieldForGit},
		"asked, and Git is back":      {holder: low, seen: request(high, false, true)},
		"asked for the other's share": {low, request(high, false, false), true, YieldToShare},
		"asked for its own share":     {holder: high, seen: request(low, false, false)},
		"asked only to poll":          {holder: low, seen: request("", true, true)},
	} {
		if stop, stops := handover(Config{Cluster: "a", Identity: test.holder}, test.seen); stops != test.stops || stop.Cause != test.cause {
			t.Errorf("%s: got %v, %v", name, stop, stops)
		}
	}
}

func TestWhenAStandbyAsks(t *testing.T) {
	high, low := ranked()
	now := time.Now()
	cutOff := func(s *Standby, polled time.Duration) {
		s.Record.Status.CutOff, s.SawCutOff, s.Git.Began = true, now, now.Add(polled)
	}
	for name, test := range map[string]struct {
		edit func(*Standby)
		want Move
	}{
		"for its share":                  {func(*Standby) {}, AskForLease},
		"not for the other's":            {func(s *Standby) { s.Identity, s.Holder = low, high }, KeepWaiting},
		"not in a small fleet":           {func(s *Standby) { s.Clusters = fewClusters }, KeepWaiting},
		"not during a rollout":           {func(s *Standby) { s.Record.Status.Written = false }, KeepWaiting},
		"not on another revision":        {func(s *Standby) { s.Git.Revision = "r2" }, KeepWaiting},
		"not twice":                      {func(s *Standby) { s.Record.Successor = "z" }, KeepWaiting},
		"not as apply":                   {func(s *Standby) { s.Mode = UntilHealthy }, KeepWaiting},
		"it polls if the holder cannot":  {func(s *Standby) { s.Record.Status.CutOff = true }, PollGit},
		"an older poll proves nothing":   {func(s *Standby) { cutOff(s, -time.Second) }, KeepWaiting},
		"a newer one does":               {func(s *Standby) { cutOff(s, time.Second) }, AskForLease},
		"unless Git is down for it, too": {func(s *Standby) { cutOff(s, time.Second); s.Git.CutOff = true }, KeepWaiting},
	} {
		s := Standby{
			Config: Config{Cluster: "a", Identity: high}, Holder: low, Git: Git{Revision: "r1"}, Clusters: 100,
			Record: state.Record{Head: state.Head{Revision: "r1", Renderer: state.Renderer, Status: state.Status{Written: true}}},
		}
		test.edit(&s)
		if got, _ := s.Decide(now); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestNoClusterMovesBackAndForth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		one, other, cluster := rapid.String().Draw(t, "one"), rapid.String().Draw(t, "other"), rapid.String().Draw(t, "cluster")
		if outranks(one, other, cluster) && outranks(other, one, cluster) {
			t.Fatal("each outranks the other")
		}
	})
}
