package apply

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/fluxcd/pkg/ssa"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	conflicts "k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/exclave-dev/exclave/pkg/internal/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
	"github.com/exclave-dev/exclave/pkg/render"
)

// write is one object on its way to a cluster.
type write struct {
	client   *cluster.Client
	resource cluster.Resource
	ignore   ignoreRules
	object   render.Object
}

// run applies the object: in one request, unless fields have to change hands first.
func (w write) run(ctx context.Context, before *sighting) (after *sighting, created bool, err error) {
	defer func() { err = w.explain(err) }()
	if before == nil {
		if err := w.checkNotTheHosts(ctx); err != nil {
			return nil, false, err
		}
	}
	if before != nil && before.ownsReplicas && !statesReplicas(w.object) {
		// Applying would otherwise reset the count that Git has just let go of.
		if err := w.reclaim(ctx); err != nil {
			return nil, false, err
		}
	}
	after, created, err = w.apply(ctx)
	blockedByHand := apierrors.IsInvalid(err) && before != nil && before.handAdded
	if isShared(w.object) || !blockedByHand && (err != nil || !after.handAdded) {
		return after, created, err
	}
	if err := w.reclaim(ctx); err != nil {
		return nil, false, err
	}
	after, _, err = w.apply(ctx)
	return after, created, err
}

// checkNotTheHosts keeps a mirror from taking over an account of the host's, and with it that account's rights.
func (w write) checkNotTheHosts(ctx context.Context) error {
	if !w.object.Generated || !RefOf(w.object).Is("", "ServiceAccount") || w.object.Namespace == contract.Namespace {
		return nil
	}
	live, err := w.get(ctx)
	if live == nil || live.GetLabels()[contract.LinkLabel] != "" || ownFields(managersOf(live)) != nil {
		return err
	}
	return apierrors.NewBadRequest("the host has an account of its own by this name; rename the one at home, or use namespaceMapping: Prefixed")
}

func (w write) apply(ctx context.Context) (after *sighting, created bool, err error) {
	err = conflicts.RetryOnConflict(conflicts.DefaultRetry, func() error {
		body, err := w.body(ctx)
		if err != nil {
			return err
		}
		var returned *unstructured.Unstructured
		if returned, created, err = w.send(ctx, body, false); err == nil {
			after = observe(returned, w.ignore)
		}
		return err
	})
	return after, created, err
}

func (w write) body(ctx context.Context) ([]byte, error) {
	if len(w.ignore) == 0 && sendsAsItIs(w.object, w.resource) {
		return w.object.JSON, nil
	}
	body, err := decodeBody(w.object, w.resource)
	if err != nil {
		return nil, err
	}
	if w.ignore.needsLive(body) {
		live, err := w.get(ctx)
		if err != nil {
			return nil, err
		}
		if err := w.ignore.mergeLive(body, live); err != nil {
			return nil, err
		}
	}
	return body.MarshalJSON()
}

func (w write) send(ctx context.Context, body []byte, dryRun bool) (returned *unstructured.Unstructured, created bool, err error) {
	request := w.client.Discovery().RESTClient().Patch(types.ApplyPatchType).
		AbsPath(w.resource.Root()).
		NamespaceIfScoped(w.resource.Namespace(w.object.Namespace), w.resource.Namespaced).
		Resource(w.resource.Resource).Name(w.object.Name).
		SetHeader("Accept", "application/json").
		Param("fieldManager", FieldManager).Param("force", "true").
		// An apply refuses unknown fields anyway; this spares the server a second parse.
		Param("fieldValidation", metav1.FieldValidationIgnore).
		Body(body)
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	result := request.Do(ctx).WasCreated(&created)
	if err := result.Error(); err != nil {
		return nil, false, err
	}
	answer, _ := result.Raw()
	returned = &unstructured.Unstructured{}
	if returned.UnmarshalJSON(answer) != nil {
		return nil, false, fmt.Errorf("the server's answer of %d bytes is not an object", len(answer))
	}
	return returned, created, nil
}

func (w write) api() dynamic.ResourceInterface {
	return w.client.Dynamic.Resource(w.resource.GroupVersionResource).Namespace(w.resource.Namespace(w.object.Namespace))
}

// get returns nil when there is no such object.
func (w write) get(ctx context.Context) (*unstructured.Unstructured, error) {
	live, err := w.api().Get(ctx, w.object.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

// reclaim makes Exclave the owner of what was set by hand, so that the next
// apply removes it, and of no replica count, so that the next apply leaves that.
func (w write) reclaim(ctx context.Context) error {
	return conflicts.RetryOnConflict(conflicts.DefaultRetry, func() error {
		live, err := w.get(ctx)
		if live == nil {
			return err
		}
		entries, err := reclaimedFields(live)
		if err != nil {
			return err
		}
		var patch struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
		}
		patch.Metadata.ResourceVersion, patch.Metadata.ManagedFields = live.GetResourceVersion(), entries
		body, err := json.Marshal(patch)
		if err != nil {
			return err
		}
		_, err = w.api().Patch(ctx, w.object.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: FieldManager})
		return err
	})
}

func reclaimedFields(live *unstructured.Unstructured) ([]metav1.ManagedFieldsEntry, error) {
	var hands []ssa.FieldManager
	for _, m := range managersOf(live) {
		if m.byHand() {
			hands = append(hands, ssa.FieldManager{Name: m.name, ExactMatch: true, OperationType: metav1.ManagedFieldsOperationType(m.operation)})
		}
	}
	patches, err := ssa.PatchReplaceFieldsManagers(live, hands, FieldManager)
	if err != nil {
		return nil, err
	}
	entries := live.GetManagedFields()
	if len(patches) > 0 {
		entries = patches[0].Value
	}
	for i, entry := range entries {
		if entry.Manager != FieldManager || entry.FieldsV1 == nil {
			continue
		}
		fields, err := ssa.FieldsToSet(*entry.FieldsV1)
		if err != nil {
			return nil, err
		}
		kept, err := ssa.SetToFields(*fields.Difference(fieldpath.NewSet(fieldpath.MakePathOrDie("spec", "replicas"))))
		if err != nil {
			return nil, err
		}
		entries[i].FieldsV1 = &kept
	}
	return entries, nil
}

func (w write) explain(err error) error {
	if RefOf(w.object).Is("", "Secret") {
		return cluster.Redact(err)
	}
	return err
}
