package install

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/linkrules"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/lease"
	"github.com/exclave-dev/exclave/pkg/object"
)

const keptAnnotation = "exclave.dev/kept-because"

// clear removes the generated objects, the state, and Exclave's namespace.
func (u Uninstaller) clear(ctx context.Context, t *target) error {
	record, err := state.Read(ctx, t.client)
	if err != nil {
		return err
	}
	t.Summary = "nothing of Exclave's is left"
	if record.Exists {
		options := lease.Options{Identity: lease.NewIdentity(), Duration: 15 * time.Second, Impatient: true}
		if err := lease.Hold(ctx, t.client, options, func(ctx context.Context, _ func() error) error { return u.clearState(ctx, t) }); err != nil {
			return err
		}
	}
	err = t.client.CoordinationV1().Leases(contract.Namespace).Delete(ctx, lease.Name, metav1.DeleteOptions{})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	return dropNamespace(ctx, t.client)
}

func (u Uninstaller) clearState(ctx context.Context, t *target) error {
	store, record, inventory, err := state.Load(ctx, t.client)
	if err != nil {
		return err
	}
	if record.Err != nil {
		return fmt.Errorf("%w; without it Exclave's objects cannot be told from yours, so run `exclave apply` first", record.Err)
	}
	r := decideRemoval(inventory)
	removed, err := removeGenerated(ctx, t.client, record.Fleet, r.generated)
	if err != nil {
		return err
	}
	swept, err := links.Erase(ctx, t.client, u.Fleet)
	if err != nil {
		return err
	}
	if err := markNamespace(ctx, t.client, r.keepNamespace); err != nil {
		return err
	}
	t.Summary = fmt.Sprintf("Exclave's objects: %d removed; manifests: %d kept", removed+swept, r.manifests)
	return store.Erase(ctx)
}

// dropNamespace deletes Exclave's namespace, unless the cluster's manifests are known to use it.
func dropNamespace(ctx context.Context, c *kube.Client) error {
	namespace, err := c.CoreV1().Namespaces().Get(ctx, contract.Namespace, metav1.GetOptions{})
	if err == nil && namespace.Annotations[keptAnnotation] == "" {
		err = c.CoreV1().Namespaces().Delete(ctx, contract.Namespace, metav1.DeleteOptions{})
	}
	return client.IgnoreNotFound(err)
}

// markNamespace records what only the state knows, so that a second uninstall keeps the namespace too.
func markNamespace(ctx context.Context, c *kube.Client, keep bool) error {
	value := "null"
	if keep {
		value = `"it holds objects from the cluster's manifests"`
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, keptAnnotation, value)
	_, err := c.CoreV1().Namespaces().Patch(ctx, contract.Namespace, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	return err
}

// removal is what becomes of an inventory.
type removal struct {
	generated []object.Leftover
	manifests int
	// keepNamespace is true when the manifests have objects in Exclave's namespace.
	keepNamespace bool
}

func decideRemoval(inventory object.Inventory) removal {
	var r removal
	all := inventory.Advance("", nil)
	// Pruning knows which generated objects hold data. Nodes go later, with their pods.
	kept := all.DecidePrune(object.PruneAlways.ForAll).Release
	for _, obj := range all.Leftovers {
		switch {
		case !obj.Generated:
			r.manifests++
			r.keepNamespace = r.keepNamespace || obj.Namespace == contract.Namespace || obj.Is("", "Namespace") && obj.Name == contract.Namespace
		case !obj.Is("", "Node") && !slices.Contains(kept, obj.Ref):
			r.generated = append(r.generated, obj)
		}
	}
	return r
}

func removeGenerated(ctx context.Context, c *kube.Client, fleetName string, objects []object.Leftover) (removed int, err error) {
	applier := apply.New(ctx, c, apply.Options{Fleet: fleetName, Rules: linkrules.Rules{}})
	defer applier.Close()
	inventory := object.Inventory{Leftovers: objects}
	applier.Want(inventory, map[string]apply.App{"": {Prune: object.PruneAlways}})
	for _, removal := range applier.Prune(ctx, inventory, false) {
		if removal.State != apply.Gone {
			return removed, fmt.Errorf("delete %s: %s", removal.Ref, removal.Why)
		}
		if removal.Deleted {
			removed++
		}
	}
	return removed, nil
}
