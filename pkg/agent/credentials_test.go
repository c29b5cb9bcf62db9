package agent

import (
	"slices"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

func TestTheEndpointInTheAgentsOwnClusterComesFirst(t *testing.T) {
	a, b, c := contract.Route{URL: "https://a.example:6443"}, contract.Route{URL: "https://b.example:6443"}, contract.Route{URL: "https://c.example:6443"}
	for address, want := range map[string][]contract.Route{"b.example": {b, a, c}, "d.example": {a, b, c}, "": {a, b, c}} {
		if got := nearestFirst([]contract.Route{a, b, c}, address); !slices.Equal(got, want) {
			t.Errorf("at %q: got %v", address, got)
		}
	}
}

func TestWhenATokenIsReplaced(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Now()
	issued := func(ago, lifetime time.Duration) *contract.Credential {
		return &contract.Credential{Issued: now.Add(-ago), Expires: now.Add(lifetime - ago)}
	}
	for name, c := range map[string]struct {
		credential  *contract.Credential
		declined    time.Time
		due, warned bool
	}{
		"a fresh one":                   {credential: issued(time.Hour, 365*day)},
		"yesterday's":                   {credential: issued(2*day, 365*day), due: true},
		"a Secret's":                    {credential: &contract.Credential{Issued: now.Add(-400 * day)}},
		"a capped one":                  {credential: issued(3*time.Hour, day), due: true, warned: true},
		"one from before a cap":         {credential: issued(2*day, 365*day), declined: now.Add(-time.Hour)},
		"the same, when it is to lapse": {credential: issued(365*day-time.Hour, 365*day), declined: now.Add(-time.Hour), due: true, warned: true},
	} {
		s := supplier{agent: &agent{Options: Options{RenewAfter: day}}, connection: &kube.Connection{Name: "east"}, credential: c.credential, declined: c.declined}
		if due, warning := s.due(), s.shortLived(); due != c.due || (warning != "") != c.warned {
			t.Errorf("%s: due is %t, and the warning %q", name, due, warning)
		}
	}
}
