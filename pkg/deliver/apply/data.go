package apply

import (
	"cmp"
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
	definitions := map[string]*PruneResult{}
	for _, d := range p.results {
		if d.IsCRD() && (d.State == Kept || d.State == Released) {
			definitions[d.Name] = d
		}
	}
	for _, d := range p.results {
		definition := definitions[d.definition()]
		if d.Generated || d.app.Prune == object.PruneAlways || d.State != undecided && (d.State != Deferred || d.live == nil) {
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
	candidates := p.undecided(func(d *PruneResult) bool {
		return chosen(d) && d.app.Prune != object.PruneAlways && !d.Generated && !d.IsRBAC() && !d.IsAdmission()
	})
	groups := map[claimScope][]*PruneResult{}
	for _, d := range candidates {
		// An account's rights are seldom wider than a namespace.
		scope := claimScope{client: d.app.client}
		if d.app.hasAccount() {
			scope.namespace = d.live.name.Namespace
		}
		groups[scope] = append(groups[scope], d)
	}
	for scope, group := range groups {
		p.keepOwnersAmong(ctx, scope.client, group)
	}
}

// claimScope is the leftovers that one list of claims serves.
type claimScope struct {
	client    *kube.Client
	namespace string
}

func (p *pruner) keepOwnersAmong(ctx context.Context, client *kube.Client, candidates []*PruneResult) {
	namespace := candidates[0].live.name.Namespace
	if slices.ContainsFunc(candidates, func(d *PruneResult) bool { return d.live.name.Namespace != namespace }) {
		namespace = metav1.NamespaceAll
	}
	owned, err := claimsByOwner(ctx, client, namespace)
	for _, d := range candidates {
		switch claim := owned[d.live.uid]; {
		case claim != "":
			p.remember(d, Kept, "deleting it deletes "+claim+object.ToGoAhead)
		case d.app.lacksRight(err) && !usuallyOwnsClaims(d.Ref):
			// Otherwise an account that may only write ConfigMaps could never prune one.
		case err != nil:
			p.remember(d, Undeletable, "whether it owns a claim is not known: "+err.Error())
		}
	}
}

// usuallyOwnsClaims is true of the kinds that Kubernetes or an operator makes the owners of claims.
func usuallyOwnsClaims(ref object.Ref) bool { return isCustom(ref) || ref.Is("apps", "StatefulSet") }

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

// claimsByOwner returns what it has found even with an error.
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
		err = cmp.Or(err, o.climb(ctx, claim.Namespace, claim.OwnerReferences, inNamespace[claim.Namespace]))
	}
	if namespace != metav1.NamespaceAll || err != nil {
		return o.takes, err
	}
	// Only what has no namespace itself can own a namespace or a volume.
	namespaces, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return o.takes, err
	}
	for _, owned := range namespaces.Items {
		if claim := inNamespace[owned.Name]; claim != "" {
			err = errors.Join(err, o.climb(ctx, "", owned.OwnerReferences, claim))
		}
	}
	volumes, listErr := client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if listErr != nil {
		return o.takes, listErr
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
