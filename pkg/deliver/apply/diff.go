package apply

import (
	"cmp"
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
	// Err is the server's refusal of a dry run, or of reading an App's object.
	Err error
}

func (d Difference) differs() bool { return d.Action != "" }

// Diff says what Converge would write, and changes nothing. It asks the server
// only about objects that have changed in Git or drifted.
func (a *Applier) Diff(ctx context.Context) ([]Difference, error) {
	a.openAll(ctx)
	var all []Difference
	for _, k := range a.order {
		differences, err := a.diffKind(ctx, k)
		if err != nil {
			return nil, err
		}
		all = append(all, differences...)
	}
	return slices.DeleteFunc(all, func(d Difference) bool { return !d.differs() && d.Note == "" && len(d.Kept) == 0 }), nil
}

func (a *Applier) diffKind(ctx context.Context, k *kind) ([]Difference, error) {
	unlisted := errors.Join(k.retry.err, ctx.Err())
	if k.watch != nil {
		k.watch.awaitedUntil = k.watch.opened.Add(listTimeout)
		unlisted = k.watch.ready(ctx)
	}
	if unlisted != nil {
		unlisted = fmt.Errorf("list each %s: %w", k.gvk.Kind, unlisted)
	}
	differences := make([]Difference, len(k.objects))
	askers, asking := errgroup.WithContext(ctx)
	askers.SetLimit(concurrency)
	for i, t := range k.objects {
		switch {
		case t.app.Paused:
		case errors.Is(unlisted, kube.ErrNotServed):
			differences[i] = write{object: t.Object, repair: t.AppliedHash != 0}.absent()
		case unlisted != nil && t.App == "":
			return nil, errors.Join(unlisted, askers.Wait())
		case unlisted != nil:
			differences[i] = t.refused(unlisted)
		default:
			askers.Go(func() (err error) {
				differences[i], err = a.diffObject(asking, t)
				if t.app.lacksRight(err) {
					differences[i], err = t.refused(err), nil
				}
				return err
			})
		}
	}
	return differences, cmp.Or(askers.Wait(), ctx.Err())
}

func (a *Applier) diffObject(ctx context.Context, t *tracked) (Difference, error) {
	live := t.kind.watch.get(t.name)
	t.reviewAccess(live)
	if t.access == accessAwaited {
		if err := a.writer(t).checkReadable(ctx); err != nil {
			return Difference{}, err
		}
	}
	switch {
	case t.AppliedHash.Ended(), t.order.Hook && t.AppliedHash != 0:
	case driftOf(&t.Entry, live) != "" || live.unstatedKeys || skipReasonFor(t.Object, live).describe() != "":
		return a.writer(t).preview(ctx)
	}
	return Difference{}, nil
}

// refused is the difference for an object that cannot be compared.
func (t *tracked) refused(err error) Difference {
	return Difference{Ref: t.Ref(), App: t.App, Action: Updated, Err: t.app.nameAccount(err)}
}

func (w write) absent() Difference {
	d := Difference{Ref: w.object.Ref(), App: w.object.App, Note: skipReasonFor(w.object, nil).describe()}
	if hasRun := w.repair && w.object.RunsOnce(); d.Note == "" && !hasRun {
		d.Action = Created
	}
	return d
}
