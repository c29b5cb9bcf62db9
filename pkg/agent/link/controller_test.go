package link

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func TestAnIdleControllerClosesItsQueueAndLosesNoKey(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			const keys = 30
			random := rand.New(rand.NewPCG(seed, 0))
			// Multiples of a second make keys arrive just as the queue is looked at.
			pause := func() time.Duration { return time.Duration(random.IntN(4)*random.IntN(8)) * time.Second }
			type plan struct {
				takes, again time.Duration
				failures     int
			}
			var plans [keys]plan
			for key := range plans {
				plans[key] = plan{takes: pause(), again: pause(), failures: random.IntN(2) * random.IntN(12)}
			}
			var mu sync.Mutex
			var syncs [keys]int
			queues := make(chan *Queue[int])
			go func() {
				_ = Controller[int]{
					Name: "test", Workers: 2,
					Watch: func(_ context.Context, queue *Queue[int]) { queues <- queue },
					Sync: func(_ context.Context, key int) (time.Duration, error) {
						time.Sleep(plans[key].takes)
						mu.Lock()
						defer mu.Unlock()
						syncs[key]++
						switch {
						case syncs[key] <= plans[key].failures:
							return 0, errors.New("not yet")
						case syncs[key] == plans[key].failures+1:
							return plans[key].again, nil
						}
						return 0, nil
					},
				}.Run(t.Context(), &Link{Log: slog.New(slog.DiscardHandler), ActiveWorkers: prometheus.NewGaugeVec(prometheus.GaugeOpts{}, []string{"controller"})})
			}()
			queue := <-queues
			for key := range keys {
				time.Sleep(5 * pause())
				queue.AddAfter(key, pause())
			}
			time.Sleep(time.Hour)
			synctest.Wait()
			for key, p := range plans {
				if want := p.failures + 1 + min(int(p.again), 1); syncs[key] != want {
					t.Errorf("seed %d: a key with %+v was synced %d times", seed, p, syncs[key])
				}
			}
			if queue.current != nil {
				t.Errorf("seed %d: the queue is open an hour after the last key", seed)
			}
		})
	}
}
