package cli

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/render"
)

// renderEach renders some clusters from Git alone, several at a time, and returns
// all their problems. It calls use, concurrently, for each that builds.
func (l *loadedFleet) renderEach(ctx context.Context, clusters []*fleet.Cluster, use func(i int, objects []render.Object) error) (fleet.Problems, error) {
	var mu sync.Mutex
	found := map[fleet.Problem]bool{}
	var all fleet.Problems
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, cluster := range clusters {
		group.Go(func() error {
			objects, problems, err := l.Render(ctx, cluster.Name, nil)
			mu.Lock()
			for _, problem := range problems {
				if !found[problem] {
					found[problem], all = true, append(all, problem)
				}
			}
			mu.Unlock()
			if err != nil || problems.HasErrors() {
				return err
			}
			return use(i, objects)
		})
	}
	err := group.Wait()
	return all, err
}
