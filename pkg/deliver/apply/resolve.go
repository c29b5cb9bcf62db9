package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// discovery is the question of where a cluster keeps a kind. It outlives the pass that
// asked it, because an aggregated API can be silent for as long as a request may last.
type discovery struct {
	awaitedUntil time.Time
	done         chan struct{}
	resource     kube.Resource
	err          error
}

func (a *Applier) resolve(ctx context.Context, k *kind) (kube.Resource, error) {
	if k.discovery == nil {
		resolve := a.client.Resolve
		if !slices.ContainsFunc(k.objects, func(t *tracked) bool { return !t.Generated }) {
			// Exclave's own objects and leftovers go by whichever version is served.
			resolve = a.client.ResolveAnyVersion
		}
		d := &discovery{awaitedUntil: k.awaitedUntil(), done: make(chan struct{})}
		a.watchers.Go(func() {
			defer close(d.done)
			d.resource, d.err = resolve(a.lifetime, k.gvk)
		})
		k.discovery = d
	}
	d := k.discovery
	if !awaitClosed(ctx, d.done, d.awaitedUntil) {
		return kube.Resource{}, cmp.Or(context.Cause(ctx), errNotListed)
	}
	k.discovery = nil
	if errors.Is(d.err, context.DeadlineExceeded) {
		return kube.Resource{}, errNotListed
	}
	return d.resource, d.err
}

// awaitedUntil is how long the other kinds wait for an answer about this one: hardly at all, once it has kept them waiting.
func (k *kind) awaitedUntil() time.Time {
	if errors.Is(k.retry.err, errNotListed) {
		return time.Now().Add(100 * time.Millisecond)
	}
	return time.Now().Add(firstListWait)
}

func awaitClosed(ctx context.Context, done <-chan struct{}, until time.Time) bool {
	if isClosed(done) {
		return true
	}
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
