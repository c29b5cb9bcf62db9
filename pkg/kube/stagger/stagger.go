// Package stagger tries several ways to one cluster in turn, without waiting
// out each one that is silent.
package stagger

import (
	"context"
	"sync"
	"time"
)

// First calls try with 0, 1 and so on below n, until a call succeeds. Each call
// starts when the last has failed, or has had its head start, and then the two
// race. It returns the winner, or -1 and each call's error, once all have returned.
func First(ctx context.Context, n int, headStart time.Duration, try func(ctx context.Context, i int) error) (int, []error) {
	var trying sync.WaitGroup
	defer trying.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	errs, ended := make([]error, n), make(chan int, n)
	for started, failed := 0, 0; failed < n; {
		var overdue <-chan time.Time
		if i := started; i < n {
			started, overdue = i+1, time.After(headStart)
			trying.Go(func() {
				errs[i] = try(ctx, i)
				ended <- i
			})
		}
		select {
		case <-overdue:
		case i := <-ended:
			if errs[i] == nil {
				return i, nil
			}
			failed++
		}
	}
	return -1, errs
}
