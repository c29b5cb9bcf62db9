package reconcile

import (
	"context"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/object"
)

// screenInterval spaces out looks at refused namespaces, which no watch of the reconciler's shows.
const screenInterval = 10 * time.Second

// screenNamespaces takes out what would give a link a namespace that the cluster already uses.
func (t *term) screenNamespaces(ctx context.Context, objects []object.Object) []object.Object {
	t.screensAt = time.Now().Add(screenInterval)
	screen := links.Screen{Client: t.client, Host: t.Name, Watched: t.applier != nil && len(t.summary.Drifted) == 0}
	return screen.Filter(ctx, t.inventory.Objects(), objects)
}

// retryRefusals has the revision taken again now and then, so that a namespace that the host gives up needs no commit.
func (t *term) retryRefusals() {
	if !time.Now().Before(t.screensAt) && len(t.refusals) > 0 {
		t.taken, t.screensAt = false, time.Now().Add(screenInterval)
	}
}
