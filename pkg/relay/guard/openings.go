package guard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

// KeepOpenings keeps what netpol.Cluster.Openings asks for at home, until ctx ends. Several replicas may run it.
func (g *Guard) KeepOpenings(ctx context.Context, log *slog.Logger) {
	const pause = 2 * time.Second
	for ctx.Err() == nil {
		changed := g.rulesChanged.next()
		var again <-chan time.Time
		if err := g.syncOpenings(ctx); err != nil && ctx.Err() == nil {
			log.Warn("cannot let the tunnel through the home's NetworkPolicies", "error", err)
			again = time.After(pause)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-again:
		}
	}
}

func (g *Guard) syncOpenings(ctx context.Context) error {
	names := g.Names()
	if names.Network().Mode == contract.Routed {
		return nil
	}
	if has, err := g.hasPolicies(ctx); !has {
		return err
	}
	tunnel := netpol.Tunnel{Link: g.Link, Workload: g.Workload}
	for _, one := range names {
		tunnel.Offloaded = append(tunnel.Offloaded, one.Namespace)
		for _, borrowed := range one.Borrowed {
			tunnel.Borrowed = append(tunnel.Borrowed, borrowed.Namespace)
		}
	}
	var existing, wanted []*netpol.Policy
	home := g.cluster(names)
	for _, item := range g.policies.GetStore().List() {
		if p := item.(*netpol.Policy); p.Labels[contract.TunnelLabel] == g.Link {
			existing = append(existing, p)
		} else {
			wanted = append(wanted, home.Openings(p, tunnel)...)
		}
	}
	return Write(ctx, g.client, existing, wanted, func(p *netpol.Policy) error {
		// The role that lets a guard write them goes with the link, or with its tunnel, and takes them along.
		role, err := g.client.RbacV1().ClusterRoles().Get(ctx, contract.TunnelName(g.Link), metav1.GetOptions{})
		if err == nil {
			p.OwnerReferences = []metav1.OwnerReference{{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole", Name: role.Name, UID: role.UID}}
		}
		return err
	})
}

// Write turns the policies that there are into those that are wanted, and calls prepare on each that it
// creates. It deletes none in a namespace unless the rest are there, so that no pod is left unprotected on the way.
func Write(ctx context.Context, client kubernetes.Interface, existing, wanted []*netpol.Policy, prepare func(*netpol.Policy) error) error {
	left := map[cache.ObjectName]*netpol.Policy{}
	for _, p := range existing {
		left[cache.MetaObjectToName(p)] = p
	}
	var errs []error
	incomplete := map[string]bool{}
	for _, p := range wanted {
		name := cache.MetaObjectToName(p)
		if err := writeOne(ctx, client, left[name], p.DeepCopy(), prepare); err != nil {
			errs = append(errs, fmt.Errorf("NetworkPolicy %s: %w", name, err))
			incomplete[p.Namespace] = true
		}
		delete(left, name)
	}
	for name, p := range left {
		if incomplete[p.Namespace] {
			continue
		}
		err := client.NetworkingV1().NetworkPolicies(p.Namespace).Delete(ctx, p.Name, *metav1.NewPreconditionDeleteOptions(string(p.UID)))
		if err != nil && !apierrors.IsNotFound(err) {
			errs = append(errs, fmt.Errorf("NetworkPolicy %s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func writeOne(ctx context.Context, client kubernetes.Interface, old, p *netpol.Policy, prepare func(*netpol.Policy) error) error {
	policies := client.NetworkingV1().NetworkPolicies(p.Namespace)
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
