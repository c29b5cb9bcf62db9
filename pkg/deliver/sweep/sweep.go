// Package sweep deletes what Exclave made in a cluster and no inventory lists.
// It finds objects by their labels, and deletes each by its UID.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// Selection says what to delete.
type Selection struct {
	// Kinds are swept in order. One that the cluster does not serve is passed over.
	Kinds []schema.GroupVersionKind
	// Namespace is empty for all of them.
	Namespace string
	// Labels is a label selector. Labels get copied, so Ours has the last word.
	Labels string
	Ours   func(metav1.Object) bool
}

// Delete deletes the selected objects, and returns how many there were.
func Delete(ctx context.Context, client *kube.Client, s Selection) (deleted int, err error) {
	for _, kind := range s.Kinds {
		resource, err := client.Resolve(ctx, kind)
		if errors.Is(err, kube.ErrNotServed) {
			continue
		} else if err != nil {
			return deleted, err
		}
		objects := client.Dynamic.Resource(resource.GroupVersionResource)
		list, err := objects.Namespace(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: s.Labels})
		if err != nil {
			return deleted, fmt.Errorf("list %s: %w", resource.Resource, err)
		}
		for _, object := range list.Items {
			if !s.Ours(&object) {
				continue
			}
			if err := IgnoreGone(deleteOne(ctx, objects.Namespace(object.GetNamespace()), &object)); err != nil {
				if kind.Kind == "Secret" {
					err = kube.Redact(err)
				}
				return deleted, fmt.Errorf("delete %s %s: %w", kind.Kind, cache.MetaObjectToName(&object), err)
			}
			deleted++
		}
	}
	return deleted, nil
}

// deleteOne also lifts Exclave's finalizers, which no agent is left to lift.
func deleteOne(ctx context.Context, objects dynamic.ResourceInterface, object metav1.Object) error {
	for i, finalizer := range slices.Backward(object.GetFinalizers()) {
		if !strings.HasPrefix(finalizer, "exclave.dev/") {
			continue
		}
		patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/finalizers/%d","value":%q},{"op":"remove","path":"/metadata/finalizers/%[1]d"}]`, i, finalizer)
		if _, err := objects.Patch(ctx, object.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return objects.Delete(ctx, object.GetName(), *metav1.NewPreconditionDeleteOptions(string(object.GetUID())))
}

// IgnoreGone drops the error of a deletion whose object has gone, or has been replaced by one of another UID.
func IgnoreGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
