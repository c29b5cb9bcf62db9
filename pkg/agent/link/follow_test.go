package link

import (
	"context"
	"sync"
	"testing"

	"github.com/exclave-dev/exclave/pkg/contract"
)

func TestFollowRestartsOnlyForWhatItPicks(t *testing.T) {
	l := &Link{}
	l.Configs.Set(&contract.Link{Agent: contract.Agent{Replicas: 1}})
	started, picked := make(chan int32), make(chan bool, 10)
	var follower sync.WaitGroup
	t.Cleanup(follower.Wait)
	follower.Go(func() {
		_ = Follow(t.Context(), l,
			func(config *contract.Link) int32 { picked <- config.Leaving; return config.Agent.Replicas },
			func(ctx context.Context, replicas int32) error {
				select {
				case started <- replicas:
				case <-ctx.Done():
				}
				<-ctx.Done()
				return nil
			})
	})
	<-started
	l.Configs.Set(&contract.Link{Agent: contract.Agent{Replicas: 1}, Leaving: true})
	for leaving := false; !leaving; {
		leaving = <-picked
	}
	l.Configs.Set(&contract.Link{Agent: contract.Agent{Replicas: 2}})
	if replicas := <-started; replicas != 2 {
		t.Errorf("it started again with %d replicas", replicas)
	}
}
