package stagger

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestFirst(t *testing.T) {
	type way struct {
		takes time.Duration
		err   error
	}
	failure := errors.New("failure")
	quick, slow, refused, silent := way{}, way{takes: 3 * time.Second}, way{err: failure}, way{7 * time.Second, failure}
	for name, c := range map[string]struct {
		ways   []way
		winner int
		takes  time.Duration
	}{
		"none":                       {nil, -1, 0},
		"the first is preferred":     {[]way{{takes: time.Second}, quick}, 0, time.Second},
		"a refusal costs no time":    {[]way{refused, quick}, 1, 0},
		"silence costs a head start": {[]way{silent, silent, quick}, 2, 4 * time.Second},
		"a slow one can still win":   {[]way{slow, silent}, 0, 3 * time.Second},
		"all fail":                   {[]way{silent, refused, silent}, -1, 9 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			winner, errs := First(t.Context(), len(c.ways), 2*time.Second, func(ctx context.Context, i int) error {
				select {
				case <-ctx.Done():
					return ctx.Err()
				case <-time.After(c.ways[i].takes):
					return c.ways[i].err
				}
			})
			if took := time.Since(began); winner != c.winner || took != c.takes || winner < 0 && len(errs) != len(c.ways) {
				t.Errorf("%s: got %d and %v in %s", name, winner, errs, took)
			}
		})
	}
}
