package link

import (
	"context"
	"sync"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// Follow runs run with what pick takes from the link's config, and starts it
// again when that changes. Other changes must leave open connections alone.
func Follow[T comparable](ctx context.Context, l *Link, pick func(*contract.Link) T, run func(context.Context, T) error) error {
	var picked watched.Value[T]
	picked.Set(pick(l.Config()))
	var picker sync.WaitGroup
	defer picker.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	picker.Go(func() {
		_ = l.Configs.Each(ctx, func(_ context.Context, config *contract.Link) error {
			picked.Set(pick(config))
			return nil
		})
	})
	return picked.Each(ctx, run)
}
