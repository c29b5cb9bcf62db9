package guard

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	networkingv1client "k8s.io/client-go/kubernetes/typed/networking/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

// Write turns the policies that there are into those that are wanted, and calls prepare on each that it creates.
//
// A policy both isolates pods and allows calls. So that no pod is left open on the way, an outdated one is deleted
// only when the rest of its namespace's are there. A refusal may last, so then the outdated ones lose their rules.
func Write(ctx context.Context, client networkingv1client.NetworkPoliciesGetter, existing, wanted []*netpol.Policy, prepare func(*netpol.Policy) error) error {
	outdated := map[cache.ObjectName]*netpol.Policy{}
	for _, p := range existing {
		outdated[cache.MetaObjectToName(p)] = p
	}
	var errs []error
	note := func(p *netpol.Policy, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("NetworkPolicy %s: %w", cache.MetaObjectToName(p), err))
		}
	}
	incomplete, refusing := map[string]bool{}, map[string]bool{}
	for _, p := range wanted {
		name, policies := cache.MetaObjectToName(p), client.NetworkPolicies(p.Namespace)
		old := outdated[name]
		delete(outdated, name)
		err := writeOne(ctx, policies, old, p.DeepCopy(), prepare)
		if err == nil {
			continue
		}
		note(p, err)
		incomplete[p.Namespace] = true
		if Refused(err) {
			refusing[p.Namespace] = true
			note(p, removeRules(ctx, policies, old))
		}
	}
	for _, p := range outdated {
		policies := client.NetworkPolicies(p.Namespace)
		switch {
		case !incomplete[p.Namespace], netpol.IsOpening(p): // An opening protects nothing: the policy that it is for does.
			if err := policies.Delete(ctx, p.Name, *metav1.NewPreconditionDeleteOptions(string(p.UID))); !apierrors.IsNotFound(err) {
				note(p, err)
			}
		case refusing[p.Namespace]:
			note(p, removeRules(ctx, policies, p))
		}
	}
	return errors.Join(errs...)
}

// Refused reports whether a cluster has said no to a write, so that sending it again will not help.
func Refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

func writeOne(ctx context.Context, policies networkingv1client.NetworkPolicyInterface, old, p *netpol.Policy, prepare func(*netpol.Policy) error) error {
	if old == nil {
		err := prepare(p)
		if err == nil {
			_, err = policies.Create(ctx, p, metav1.CreateOptions{})
		}
		if !apierrors.IsAlreadyExists(err) {
			return err
		}
		if old, err = policies.Get(ctx, p.Name, metav1.GetOptions{}); err != nil { // The cache is behind.
			return err
		}
	}
	if equality.Semantic.DeepEqual(old.Spec, p.Spec) && equality.Semantic.DeepDerivative(p.Annotations, old.Annotations) {
		return nil
	}
	next := old.DeepCopy()
	next.Spec, next.Annotations = p.Spec, p.Annotations
	_, err := policies.Update(ctx, next, metav1.UpdateOptions{})
	return err
}

// removeRules leaves a policy, if there is one, isolating its pods and allowing nothing.
func removeRules(ctx context.Context, policies networkingv1client.NetworkPolicyInterface, p *netpol.Policy) error {
	if p == nil || len(p.Spec.Ingress)+len(p.Spec.Egress) == 0 {
		return nil
	}
	closed := p.DeepCopy()
	closed.Spec.Ingress, closed.Spec.Egress = nil, nil
	_, err := policies.Update(ctx, closed, metav1.UpdateOptions{})
	return err
}
