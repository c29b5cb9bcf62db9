package status

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestDetailsCostBoundedWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hung = -1
		var started, running atomic.Int64
		details := newOnDemand(func(ctx context.Context, key int, tell func(int)) {
			started.Add(1)
			running.Add(1)
			defer running.Add(-1)
			if key != hung {
				tell(key)
			}
			<-ctx.Done()
		}, func() {})
		go details.run(t.Context())
		expect := func(when string, wantStarted, wantRunning int64) {
			t.Helper()
			if synctest.Wait(); started.Load() != wantStarted || running.Load() != wantRunning {
				t.Errorf("%s, %d have started and %d run; want %d and %d", when, started.Load(), running.Load(), wantStarted, wantRunning)
			}
		}

		began := time.Now()
		if value, coverage := details.get(t.Context(), hung); value != nil || !coverage.Loading || time.Since(began) >= time.Second {
			t.Errorf("a cluster that hangs gives %+v after %s", coverage, time.Since(began))
		}
		var callers sync.WaitGroup
		for i := range 1000 {
			callers.Go(func() { details.get(t.Context(), i%100) })
		}
		callers.Wait()
		expect("after a thousand calls", mostDetails, mostDetails)
		if value, coverage := details.get(t.Context(), 100); value != nil || coverage.Missing == "" {
			t.Errorf("one too many gives %+v", coverage)
		}
		time.Sleep(yieldAfter + time.Millisecond)
		if value, _ := details.get(t.Context(), 100); value == nil || *value != 100 {
			t.Error("idle details do not make way")
		}
		expect("once they have made way", mostDetails+1, 1)
		time.Sleep(2 * keepWarmFor)
		expect("when nobody looks", mostDetails+1, 0)
	})
}
