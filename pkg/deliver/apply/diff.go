package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// Difference is what applying would do to one object.
type Difference struct {
	object.Ref
	App string
	// Action is empty when applying would do nothing, and there is only something to say.
	Action Action
	Fields []object.FieldChange
	// Kept lists live fields that Git never stated, and that stay.
	Kept []string
	// Note says why the object is left alone, or that it is made again.
	Note string
	// Err is the server's refusal of a dry run.
	Err error
}

func (d Difference) differs() bool { return d.Action != "" }

// Diff says what Converge would write, and changes nothing. It asks the server
// only about objects that have changed in Git or drifted.
func (a *Applier) Diff(ctx context.Context) ([]Difference, error) {
	a.openAll(ctx)
	var all []Difference
	for _, k := range a.order {
		if k.watch == nil && errors.Is(k.retry.err, kube.ErrNotServed) {
			for _, t := range k.objects {
				all = append(all, absent(t))
			}
			continue
		}
		err := errors.Join(k.retry.err, ctx.Err())
		if k.watch != nil {
			k.watch.awaitedUntil = k.watch.opened.Add(listTimeout)
			err = k.watch.ready(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("list each %s: %w", k.gvk.Kind, err)
		}
		differences := make([]Difference, len(k.objects))
		askers, ctx := errgroup.WithContext(ctx)
		askers.SetLimit(concurrency)
		for i, t := range k.objects {
			live := k.watch.get(t.name)
			if !t.AppliedHash.Ended() && (driftOf(&t.Entry, live) != "" || live.unstatedKeys || skipReasonFor(t.Object, live).describe() != "") {
				askers.Go(func() (err error) {
					differences[i], err = a.writer(k, t).preview(ctx)
					return err
				})
			}
		}
		if err := askers.Wait(); err != nil {
			return nil, err
		}
		all = append(all, differences...)
	}
	return slices.DeleteFunc(all, func(d Difference) bool { return !d.differs() && d.Note == "" && len(d.Kept) == 0 }), nil
}

// absent is the difference for an object that is not in the cluster.
func absent(t *tracked) Difference {
	return write{object: t.Object, repair: t.AppliedHash != 0}.absent()
}

func (w write) absent() Difference {
	d := Difference{Ref: w.object.Ref(), App: w.object.App, Note: skipReasonFor(w.object, nil).describe()}
	if hasRun := w.repair && w.object.RunsOnce(); d.Note == "" && !hasRun {
		d.Action = Created
	}
	return d
}
