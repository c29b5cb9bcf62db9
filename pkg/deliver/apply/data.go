package apply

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

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// keepData holds the manifests that would take data with them, though their kind does not say so.
func (p *pruner) keepData() {
	if p.mode == object.PruneAlways {
		return
	}
	definitions := map[string]*PruneResult{}
	for _, d := range p.results {
		if d.Ref.IsCRD() && (d.State == Kept || d.State == Released) {
			definitions[d.Name] = d
		}
	}
	for _, d := range p.results {
		definition := definitions[d.definition()]
		if d.Generated || d.State != undecided && (d.State != Deferred || d.live == nil) {
			continue
		}
		switch {
		case definition != nil:
			d.set(Kept, "its CustomResourceDefinition is kept, and deleting it may delete data"+object.ToGoAhead)
			if definition.State == Released {
				// It stays in the inventory, for later passes to see.
				definition.set(Deferred, "")
			}
		case d.live.deletesClaims:
			d.set(Kept, "its persistentVolumeClaimRetentionPolicy deletes its claims with it"+object.ToGoAhead)
		case d.live.unstatedKeys:
			d.set(Kept, "it has data that Git never stated"+object.ToGoAhead)
		}
	}
}

// keepOwners holds those of the chosen manifests that own a claim. It takes requests, so it comes just before their deletion.
func (p *pruner) keepOwners(ctx context.Context, chosen func(*PruneResult) bool) {
	// A revoked right, and what may refuse a revert, must not depend on a list.
	candidates := p.undecided(func(d *PruneResult) bool { return chosen(d) && !d.Generated && !d.Ref.IsRBAC() && !d.IsAdmission() })
	if len(candidates) == 0 || p.mode == object.PruneAlways {
		return
	}
	namespace := candidates[0].live.name.Namespace
	if slices.ContainsFunc(candidates, func(d *PruneResult) bool { return d.live.name.Namespace != namespace }) {
		namespace = metav1.NamespaceAll
	}
	owned, err := claimsByOwner(ctx, p.client, namespace)
	for _, d := range candidates {
		if err != nil {
			p.remember(d, Undeletable, "whether it owns a claim is not known: "+err.Error())
		} else if claim := owned[d.live.uid]; claim != "" {
			p.remember(d, Kept, "deleting it deletes "+claim+object.ToGoAhead)
		}
	}
}

// definition is the name that the CustomResourceDefinition of the object's kind would have.
func (d *PruneResult) definition() string {
	if d.kind.watch == nil {
		return ""
	}
	return d.kind.watch.resource.GroupResource().String()
}

// owners finds everything whose deletion the garbage collector would pass on to a claim or a volume.
type owners struct {
	client *kube.Client
	// takes names one such claim or volume for each owner.
	takes map[types.UID]string
}

func claimsByOwner(ctx context.Context, client *kube.Client, namespace string) (map[types.UID]string, error) {
	o := owners{client, map[types.UID]string{}}
	claims, err := client.CoreV1().PersistentVolumeClaims(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	inNamespace := map[string]string{}
	for _, claim := range claims.Items {
		// A pod's generic ephemeral volume is meant to go with it.
		if pod := metav1.GetControllerOf(&claim); claim.DeletionTimestamp != nil || pod != nil && pod.Kind == "Pod" && strings.HasPrefix(claim.Name, pod.Name+"-") {
			continue
		}
		inNamespace[claim.Namespace] = "the claim " + claim.Namespace + "/" + claim.Name
		if err := o.climb(ctx, claim.Namespace, claim.OwnerReferences, inNamespace[claim.Namespace]); err != nil {
			return nil, err
		}
	}
	if namespace != metav1.NamespaceAll {
		return o.takes, nil
	}
	// Only what has no namespace itself can own a namespace or a volume.
	namespaces, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, owned := range namespaces.Items {
		if claim := inNamespace[owned.Name]; claim != "" {
			err = errors.Join(err, o.climb(ctx, "", owned.OwnerReferences, claim))
		}
	}
	volumes, listErr := client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if listErr != nil {
		return nil, listErr
	}
	for _, volume := range volumes.Items {
		err = errors.Join(err, o.climb(ctx, "", volume.OwnerReferences, "the volume "+volume.Name))
	}
	return o.takes, err
}

func (o owners) climb(ctx context.Context, namespace string, references []metav1.OwnerReference, data string) error {
	for _, reference := range references {
		if o.takes[reference.UID] != "" {
			continue
		}
		o.takes[reference.UID] = data
		resource, err := o.client.ResolveAnyVersion(ctx, schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind))
		if errors.Is(err, kube.ErrNotServed) {
			continue
		}
		if err != nil {
			return err
		}
		owner, err := o.client.Dynamic.Resource(resource.GroupVersionResource).Namespace(resource.Namespace(namespace)).Get(ctx, reference.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("read %s %s, which owns %s: %w", reference.Kind, reference.Name, data, err)
		}
		if err := o.climb(ctx, owner.GetNamespace(), owner.GetOwnerReferences(), data); err != nil {
			return err
		}
	}
	return nil
}
