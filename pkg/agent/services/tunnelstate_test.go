package services

import (
	"testing"
	"time"

	"github.com/exclave-dev/exclave/pkg/relay"
)

func TestTunnelState(t *testing.T) {
	const long = time.Hour
	for name, c := range map[string]struct {
		facts tunnelFacts
		want  tunnelState
	}{
		"both ends are attached":                 {tunnelFacts{leadingFor: long, attached: true}, tunnelUp},
		"a relay pod has gone, and one is left":  {tunnelFacts{leadingFor: long, attached: true, wouldMove: true}, tunnelUp},
		"an end has just gone":                   {tunnelFacts{leadingFor: long, detachedFor: relay.Patience}, tunnelReconnecting},
		"an end stays away":                      {tunnelFacts{leadingFor: long, detachedFor: relay.Patience + 1}, tunnelDown},
		"it stays away for a minute":             {tunnelFacts{leadingFor: long, detachedFor: abandonAfter}, tunnelDown},
		"it stays away for longer":               {tunnelFacts{leadingFor: long, detachedFor: abandonAfter + 1}, tunnelAbandoned},
		"a new leader has no stream yet":         {tunnelFacts{leadingFor: time.Second, detachedFor: long, wouldMove: true}, tunnelReconnecting},
		"a new leader gets no stream":            {tunnelFacts{leadingFor: relay.Patience + 1, detachedFor: long}, tunnelDown},
		"a new leader has the slices' relay pod": {tunnelFacts{attached: true}, tunnelUp},
		"a new leader has only another":          {tunnelFacts{leadingFor: attachGrace - 1, attached: true, wouldMove: true}, tunnelAwaitingRelay},
		"the slices' relay pod never comes":      {tunnelFacts{leadingFor: attachGrace, attached: true, wouldMove: true}, tunnelUp},
	} {
		if got := c.facts.state(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
