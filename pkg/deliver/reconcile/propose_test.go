package reconcile

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/source"
)

// firstBuild notes what was proposed when a build began, and ends the work there.
type firstBuild struct {
	silent
	in       *inbox
	end      context.CancelFunc
	proposed *decide.Proposal
}

func (f *firstBuild) Progress(_, _ string) {
	f.proposed = f.in.proposal
	f.end()
	runtime.Goexit()
}

func TestATurnGoesToTheNewestRevision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithCancel(t.Context())
		defer end()
		observer := &firstBuild{in: newInbox(), end: end}
		r := New(Options{Log: slog.New(slog.DiscardHandler), Observer: observer})
		r.pacer.runnable = func() uint64 { return mostRunnable + 1 }
		commit := func(name string) {
			f := &fleet.Fleet{Meta: fleet.Meta{Name: "shop"}, Clusters: []fleet.Cluster{{Meta: fleet.Meta{Name: "a"}}}}
			next := newRevision(&source.Checkout{}, &build.Repository{Fleet: f}, nil)
			next.name = name
			r.shared.updateView(func(v *view) { v.revision = next })
		}
		commit("first")
		var proposing sync.WaitGroup
		proposing.Go(func() {
			r.newWorker(member{Address: kube.Address{Name: "a"}, fleet: "shop"}).propose(ctx, time.Time{}, observer.in, nil)
		})
		synctest.Wait()
		began := time.Now()
		commit("second")
		proposing.Wait()
		if got, took := observer.proposed.Revision, time.Since(began); got != "second" || took != longestHold {
			t.Errorf("it began to build the %s revision after %s", got, took)
		}
	})
}
