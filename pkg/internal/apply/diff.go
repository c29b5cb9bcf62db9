package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/pkg/internal/cluster"
)

// Difference is what applying would do to one object.
type Difference struct {
	Ref
	Action Action
	Fields []FieldChange
	// Err is the server's refusal of a dry run.
	Err error
}

// Diff says what Converge would write, and changes nothing. It asks the server
// only about objects that have changed in Git or drifted.
func (a *Applier) Diff(ctx context.Context) ([]Difference, error) {
	a.openAll(ctx)
	var all []Difference
	for _, k := range a.order {
		if k.watch == nil && errors.Is(k.retry.err, cluster.ErrNotServed) {
			for _, t := range k.objects {
				all = append(all, Difference{Ref: RefOf(t.Object), Action: Created})
			}
			continue
		}
		err := errors.Join(k.retry.err, ctx.Err())
		if k.watch != nil {
			err = k.watch.ready(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("list each %s: %w", k.gvk.Kind, err)
		}
		differences := make([]Difference, len(k.objects))
		askers, ctx := errgroup.WithContext(ctx)
		askers.SetLimit(concurrency)
		for i, t := range k.objects {
			if t.Receipt == 0 || driftOf(t.Entry, k.watch.get(t.name)) != "" {
				askers.Go(func() (err error) {
					differences[i], err = write{a.client, k.watch.resource, a.ignore, t.Object}.preview(ctx)
					return err
				})
			}
		}
		if err := askers.Wait(); err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(differences, func(d Difference) bool { return d.Action == "" })...)
	}
	return all, nil
}

func (w write) preview(ctx context.Context) (Difference, error) {
	ref := RefOf(w.object)
	live, err := w.get(ctx)
	if err != nil {
		return Difference{}, fmt.Errorf("read %s: %w", ref, w.explain(err))
	}
	if live == nil {
		return Difference{Ref: ref, Action: Created}, nil
	}
	body, err := w.body(ctx)
	if err != nil {
		return Difference{}, err
	}
	result, _, err := w.send(ctx, body, true)
	if err != nil {
		return Difference{Ref: ref, Action: Updated, Err: w.explain(err)}, ctx.Err()
	}
	if !isShared(w.object) {
		dropHandAdded(result)
	}
	if fields := compareObjects(live, result); len(fields) > 0 {
		return Difference{Ref: ref, Action: Updated, Fields: fields}, nil
	}
	return Difference{}, nil
}

// dropHandAdded does to a dry run's result what reclaiming would do to the object.
func dropHandAdded(object *unstructured.Unstructured) {
	managers := managersOf(object)
	for _, m := range managers {
		if m.byHand() {
			delete(m.fields.child("f:spec"), "f:replicas")
			if len(m.fields.child("f:spec")) == 0 {
				delete(m.fields, "f:spec")
			}
			m.fields.without(object.Object, ownFields(managers))
		}
	}
}
