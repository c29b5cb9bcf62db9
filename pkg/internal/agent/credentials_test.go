package agent

import (
	"slices"
	"testing"
)

func TestTheEndpointInTheAgentsOwnClusterComesFirst(t *testing.T) {
	a, b, c := "https://a.example:6443", "https://b.example:6443", "https://c.example:6443"
	for address, want := range map[string][]string{"b.example": {b, a, c}, "d.example": {a, b, c}, "": {a, b, c}} {
		if got := nearestFirst([]string{a, b, c}, address); !slices.Equal(got, want) {
			t.Errorf("at %q: got %v", address, got)
		}
	}
}
