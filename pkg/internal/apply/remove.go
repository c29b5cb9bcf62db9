package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/internal/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// ErrInUse puts off a deletion that would take pods or data with it.
var ErrInUse = errors.New("it goes when they have")

// Occupies reports whether a pod keeps its Node from being deleted. A DaemonSet's
// pod that never started does not: another would always take its place.
func Occupies(pod corev1.Pod) bool {
	owner := metav1.GetControllerOf(&pod)
	return owner == nil || owner.Kind != "DaemonSet" || pod.Status.Phase == corev1.PodRunning
}

// Removal is the outcome of deleting one leftover. With no error, it can leave the inventory.
type Removal struct {
	Ref
	// Deleted is false when it was gone already, or is no longer Exclave's.
	Deleted bool
	Err     error
}

// Remove deletes leftovers of the inventory given to Want, in the reverse of
// the order of writing. It stops after the first kind of which one fails.
func (a *Applier) Remove(ctx context.Context, refs []Ref) []Removal {
	a.openAll(ctx)
	byKind := map[schema.GroupVersionKind][]Ref{}
	for _, ref := range refs {
		byKind[ref.gvk()] = append(byKind[ref.gvk()], ref)
	}
	var all []Removal
	for _, k := range slices.Backward(a.order) {
		removals := make([]Removal, len(byKind[k.gvk]))
		var removers errgroup.Group
		removers.SetLimit(concurrency)
		for i, ref := range byKind[k.gvk] {
			removers.Go(func() error {
				deleted, err := a.remove(ctx, k, ref)
				removals[i] = Removal{ref, deleted, err}
				return nil
			})
		}
		_ = removers.Wait()
		all = append(all, removals...)
		if slices.ContainsFunc(removals, func(r Removal) bool { return r.Err != nil && !errors.Is(r.Err, ErrInUse) }) {
			break
		}
	}
	for _, removal := range all {
		if removal.Err == nil {
			a.pruned[removal.Ref] = time.Now()
		}
	}
	return all
}

// Exists reports whether a leftover may still be in the cluster.
func (a *Applier) Exists(ctx context.Context, ref Ref) bool {
	live, err := a.leftover(ctx, a.kinds[ref.gvk()], ref)
	return live != nil || err != nil
}

// leftover returns the live object, if it is there, Exclave's, and not wanted by another name.
func (a *Applier) leftover(ctx context.Context, k *kind, ref Ref) (*sighting, error) {
	if k.watch == nil {
		if errors.Is(k.retry.err, cluster.ErrNotServed) {
			return nil, nil
		}
		return nil, errors.Join(k.retry.err, ctx.Err())
	}
	if err := k.watch.ready(ctx); err != nil {
		return nil, err
	}
	name := k.watch.locate(ref)
	live := k.watch.get(name)
	if live == nil || !live.managed || live.terminating {
		return nil, nil
	}
	for _, other := range a.order {
		if other.gvk.GroupKind() == k.gvk.GroupKind() && (other.byName[name] != nil || other.watch == nil && len(other.objects) > 0) {
			return nil, nil
		}
	}
	return live, nil
}

func (a *Applier) remove(ctx context.Context, k *kind, ref Ref) (deleted bool, err error) {
	live, err := a.leftover(ctx, k, ref)
	if live == nil || ref.Is("", "Namespace") && ref.Name == contract.Namespace {
		return false, err
	}
	if ref.Is("", "Node") {
		pods, err := a.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + ref.Name})
		if err != nil {
			return false, fmt.Errorf("list its pods: %w", err)
		}
		if slices.ContainsFunc(pods.Items, Occupies) {
			return false, fmt.Errorf("it still has pods; %w", ErrInUse)
		}
	}
	if ref.Is("", "Namespace") {
		claims, err := a.client.CoreV1().PersistentVolumeClaims(ref.Name).List(ctx, metav1.ListOptions{LabelSelector: contract.LinkLabel})
		if err != nil {
			return false, fmt.Errorf("list its claims: %w", err)
		}
		if len(claims.Items) > 0 {
			return false, fmt.Errorf("it still has the volumes of a home's claims; %w", ErrInUse)
		}
	}
	err = a.client.Dynamic.Resource(k.watch.resource.GroupVersionResource).Namespace(live.name.Namespace).
		Delete(ctx, ref.Name, metav1.DeleteOptions{
			Preconditions:     metav1.NewUIDPreconditions(string(live.uid)),
			PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		if ref.Is("", "Secret") {
			err = cluster.Redact(err)
		}
		return false, err
	}
	gone := *live
	gone.gone = true
	k.watch.record(&gone)
	return err == nil, nil
}

// pruneAgain deletes what has come back under Exclave's name since it was pruned.
func (a *Applier) pruneAgain(ctx context.Context) []Change {
	var changes []Change
	for ref, at := range a.pruned {
		if time.Since(at) > prunedMemory {
			delete(a.pruned, ref)
		} else if deleted, _ := a.remove(ctx, a.kinds[ref.gvk()], ref); deleted {
			changes = append(changes, Change{Ref: ref, Action: Deleted})
		}
	}
	return changes
}
