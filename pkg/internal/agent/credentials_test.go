package agent

import (
	"slices"
	"testing"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

func TestTheEndpointInTheAgentsOwnClusterComesFirst(t *testing.T) {
	a, b, c := contract.Route{URL: "https://a.example:6443"}, contract.Route{URL: "https://b.example:6443"}, contract.Route{URL: "https://c.example:6443"}
	for address, want := range map[string][]contract.Route{"b.example": {b, a, c}, "d.example": {a, b, c}, "": {a, b, c}} {
		if got := nearestFirst([]contract.Route{a, b, c}, address); !slices.Equal(got, want) {
			t.Errorf("at %q: got %v", address, got)
		}
	}
}
