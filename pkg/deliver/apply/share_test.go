package apply

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestShare(t *testing.T) {
	const writes = 32
	// Each write takes a second, so the time tells how many were under way.
	for stuck, want := range map[int]time.Duration{0: 2 * time.Second, 63: 2 * time.Second, 255: 8 * time.Second, 2000: writes * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var share Share
			var others sync.WaitGroup
			answer := make(chan struct{})
			for range stuck {
				others.Go(func() { share.each(1, func(int) { <-answer }) })
			}
			synctest.Wait()
			write := func() time.Duration {
				began := time.Now()
				share.each(writes, func(int) { time.Sleep(time.Second) })
				return time.Since(began)
			}
			if took := write(); took != want {
				t.Errorf("beside %d clusters that do not answer, the writes took %s, want %s", stuck, took, want)
			}
			close(answer)
			others.Wait()
			if took := write(); took != 2*time.Second {
				t.Errorf("once %d clusters have answered, the writes took %s", stuck, took)
			}
		})
	}
}
