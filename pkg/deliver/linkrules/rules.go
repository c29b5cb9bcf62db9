// Package linkrules tells the applier what links need of it: a Node keeps its pods and
// other controllers' taints, a namespace keeps a home's volumes, and a host keeps its accounts.
package linkrules

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// Rules implements apply.Rules.
type Rules struct{}

// CheckTakeover keeps a mirror from taking over an account of the host's, and with it that account's rights.
func (Rules) CheckTakeover(ctx context.Context, client *kube.Client, ref object.Ref) error {
	if !ref.Is("", "ServiceAccount") || ref.Namespace == contract.Namespace {
		return nil
	}
	live, err := client.CoreV1().ServiceAccounts(ref.Identity().Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return err
	case live.Labels[contract.LinkLabel] != "", slices.ContainsFunc(live.ManagedFields, appliedByExclave):
		return nil
	}
	return apierrors.NewBadRequest("the host has an account of its own by this name; rename the one at home, or use namespaceMapping: Prefixed")
}

func appliedByExclave(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == apply.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// CheckDeletion guards a Node's pods, and the volumes that a namespace holds for a home.
func (Rules) CheckDeletion(ctx context.Context, client *kube.Client, ref object.Ref) error {
	switch {
	case ref.Is("", "Node"):
		pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + ref.Name})
		if err != nil {
			return fmt.Errorf("list its pods: %w", err)
		}
		if slices.ContainsFunc(pods.Items, Occupies) {
			return fmt.Errorf("it still has pods; %w", apply.ErrInUse)
		}
	case ref.Is("", "Namespace"):
		claims, err := client.CoreV1().PersistentVolumeClaims(ref.Name).List(ctx, metav1.ListOptions{LabelSelector: contract.LinkLabel})
		if err != nil {
			return fmt.Errorf("list its claims: %w", err)
		}
		if len(claims.Items) > 0 {
			return fmt.Errorf("it still has the volumes of a home's claims; %w", apply.ErrInUse)
		}
	}
	return nil
}

// Occupies reports whether a pod keeps its Node from being deleted. A DaemonSet's
// pod that never started does not: another would always take its place.
func Occupies(pod corev1.Pod) bool {
	owner := metav1.GetControllerOf(&pod)
	return owner == nil || owner.Kind != "DaemonSet" || pod.Status.Phase == corev1.PodRunning
}

// SharedFields lets others taint and cordon a Node.
func (Rules) SharedFields(kind schema.GroupKind) apply.SharedFields {
	if kind != (schema.GroupKind{Kind: "Node"}) {
		return apply.SharedFields{}
	}
	return apply.SharedFields{Merge: mergeTaints, TakeOwn: takeOwnTaints, SetByHand: []string{"unschedulable"}}
}
