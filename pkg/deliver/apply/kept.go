package apply

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientdiscovery "k8s.io/client-go/discovery"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/object/marks"
)

// keptWithin names an object that is marked never to be deleted, and would go with its namespace or definition.
type keptWithin object.Ref

func (k keptWithin) Error() string {
	return fmt.Sprintf("%s would go with it, and is marked never to be deleted; to go ahead, delete it by hand", object.Ref(k))
}

// checkNothingKept looks inside a Namespace or a CustomResourceDefinition that is about to be deleted.
func (p *pruner) checkNothingKept(ctx context.Context, d *PruneResult) error {
	var resources []schema.GroupVersionResource
	var err error
	namespace := ""
	switch {
	case d.Is("", "Namespace"):
		namespace = d.Name
		resources, err = p.namespacedResources()
	case d.IsCRD():
		resources, err = p.definedResources(ctx, d)
	}
	if err != nil {
		return fmt.Errorf("find what it holds: %w", err)
	}
	for _, resource := range resources {
		list, err := d.app.client.Dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("list its %s: %w", resource.GroupResource(), err)
		}
		for _, object := range list.Items {
			// What has an owner got its marks by being copied from that.
			if marks.Of(object.GetLabels(), object.GetAnnotations()).Undeletable() && len(object.GetOwnerReferences()) == 0 && object.GetDeletionTimestamp() == nil {
				return keptWithin{APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
			}
		}
	}
	return nil
}

func (p *pruner) namespacedResources() ([]schema.GroupVersionResource, error) {
	lists, err := p.client.Discovery().ServerPreferredNamespacedResources()
	// A namespace cannot be emptied of an aggregated API's objects while that is down, either.
	if err != nil && !clientdiscovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	var resources []schema.GroupVersionResource
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			if slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete") && resource.Name != "events" {
				resources = append(resources, version.WithResource(resource.Name))
			}
		}
	}
	return resources, nil
}

func (p *pruner) definedResources(ctx context.Context, d *PruneResult) ([]schema.GroupVersionResource, error) {
	definition, err := p.get(ctx, d)
	if definition == nil {
		return nil, err
	}
	versions, _, _ := unstructured.NestedSlice(definition.Object, "spec", "versions")
	for _, version := range versions {
		if name, _ := asMap(version)["name"].(string); asMap(version)["served"] == true {
			return []schema.GroupVersionResource{schema.ParseGroupResource(d.Name).WithVersion(name)}, nil
		}
	}
	return nil, nil
}

// get returns nil for a leftover that has gone meanwhile.
func (p *pruner) get(ctx context.Context, d *PruneResult) (*unstructured.Unstructured, error) {
	live, err := d.app.client.Dynamic.Resource(d.kind.watch.resource.GroupVersionResource).Namespace(d.live.name.Namespace).Get(ctx, d.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}
