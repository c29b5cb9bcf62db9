package streams

import (
	"testing"
	"time"
)

func TestARelayKeepsNoElasticNode(t *testing.T) {
	for use, want := range map[hostUse]bool{
		{empty: true}: true,
		{idle: time.Second, empty: true, running: true}: false,
		{idle: time.Second, running: true}:              true,
		{idle: idleTimeout, running: true}:              false,
		{idle: time.Second}:                             false,
		{idle: time.Hour, standing: true}:               true,
	} {
		if got := use.needsRelay(); got != want {
			t.Errorf("%+v: got %t", use, got)
		}
	}
}
