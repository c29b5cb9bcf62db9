package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// errInUse puts off a deletion that would take pods or data with it.
var errInUse = errors.New("it goes when they have")

// Occupies reports whether a pod keeps its Node from being deleted. A DaemonSet's
// pod that never started does not: another would always take its place.
func Occupies(pod corev1.Pod) bool {
	owner := metav1.GetControllerOf(&pod)
	return owner == nil || owner.Kind != "DaemonSet" || pod.Status.Phase == corev1.PodRunning
}

// leftover returns the live object, if it is there, Exclave's, and not wanted by another name.
func (a *Applier) leftover(ctx context.Context, k *kind, ref object.Ref) (*sighting, error) {
	if k.watch == nil {
		if errors.Is(k.retry.err, kube.ErrNotServed) {
			return nil, nil
		}
		return nil, errors.Join(k.retry.err, ctx.Err())
	}
	if err := k.watch.ready(ctx); err != nil {
		return nil, err
	}
	name := k.watch.locate(ref)
	live := k.watch.get(name)
	if live == nil || !live.managed || ref.Is("", "Namespace") && ref.Name == contract.Namespace {
		return nil, nil
	}
	for _, other := range a.order {
		if other.gvk.GroupKind() == k.gvk.GroupKind() && (other.byName[name] != nil || other.watch == nil && len(other.objects) > 0) {
			return nil, nil
		}
	}
	return live, nil
}

// checkUnused guards, under every mode, a Node's pods and the volumes that a namespace holds for a home.
func (a *Applier) checkUnused(ctx context.Context, ref object.Ref) error {
	if ref.Is("", "Node") {
		pods, err := a.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + ref.Name})
		if err != nil {
			return fmt.Errorf("list its pods: %w", err)
		}
		if slices.ContainsFunc(pods.Items, Occupies) {
			return fmt.Errorf("it still has pods; %w", errInUse)
		}
	}
	if ref.Is("", "Namespace") {
		claims, err := a.client.CoreV1().PersistentVolumeClaims(ref.Name).List(ctx, metav1.ListOptions{LabelSelector: contract.LinkLabel})
		if err != nil {
			return fmt.Errorf("list its claims: %w", err)
		}
		if len(claims.Items) > 0 {
			return fmt.Errorf("it still has the volumes of a home's claims; %w", errInUse)
		}
	}
	return nil
}

// remove deletes one instance, and tells the watch without waiting for its event.
func (a *Applier) remove(ctx context.Context, k *kind, ref object.Ref, live *sighting) (deleted bool, err error) {
	err = deleteInstance(ctx, a.client.Dynamic.Resource(k.watch.resource.GroupVersionResource).Namespace(live.name.Namespace), live)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		if ref.Is("", "Secret") {
			err = kube.Redact(err)
		}
		return false, err
	}
	after := live.tombstone()
	if err == nil && (live.finalizers != "" || ref.IsCRD()) {
		after.gone, after.deletedAt = false, time.Now().Unix()
	}
	k.watch.record(after)
	return err == nil, nil
}

func deleteInstance(ctx context.Context, api dynamic.ResourceInterface, live *sighting) error {
	return api.Delete(ctx, live.name.Name, metav1.DeleteOptions{
		Preconditions:     metav1.NewUIDPreconditions(string(live.uid)),
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
}
