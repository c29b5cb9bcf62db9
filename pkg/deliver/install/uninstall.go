package install

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// errInUse refuses to uninstall from under pods that run across a link.
var errInUse = errors.New("pods run across its links")

// Uninstaller takes Exclave out of clusters. Their manifests, mapped namespaces and volumes stay.
type Uninstaller struct {
	Fleet    *fleet.Fleet
	Clusters []*fleet.Cluster
	Dialer   kube.Dialer
	// Timeout bounds each step in each cluster.
	Timeout time.Duration
	// Force deletes the pods that run across links, in place of refusing.
	Force bool
	Log   *slog.Logger
}

// target is one cluster that is being uninstalled.
type target struct {
	Outcome
	client *kube.Client
}

// Uninstall can be run again to finish. A cluster that fails stops no other,
// but while pods run across the links of any, nothing is changed at all.
func (u Uninstaller) Uninstall(ctx context.Context) ([]Outcome, error) {
	targets := make([]*target, len(u.Clusters))
	for i, c := range u.Clusters {
		t := &target{Outcome: Outcome{Cluster: c.Name}}
		t.client, t.Err = u.Dialer.Dial(ctx, kube.AddressOf(c))
		if t.Err == nil {
			defer t.client.Close()
		}
		targets[i] = t
	}
	each := func(step func(context.Context, *target) error) {
		inParallel(targets, func(_ int, t *target) {
			if t.Err == nil {
				t.Err = within(ctx, u.Timeout, func(ctx context.Context) error { return step(ctx, t) })
			}
		})
	}

	each(u.inspect)
	for _, t := range targets {
		if errors.Is(t.Err, errInUse) {
			return nil, fmt.Errorf("cluster %s: %w", t.Cluster, t.Err)
		}
	}
	// Reconcilers stop everywhere while they still have the right to release their Leases.
	each(u.stopReconcilers)
	each(revokeAccounts)
	each(u.clear)

	outcomes := make([]Outcome, len(targets))
	for i, t := range targets {
		outcomes[i] = t.Outcome
	}
	return outcomes, nil
}

func (u Uninstaller) inspect(ctx context.Context, t *target) error {
	if err := checkOwner(ctx, t.client, u.Fleet.Name, t.Cluster); err != nil || u.Force {
		return err
	}
	pods, err := links.Pods(ctx, t.client)
	if running := needed(pods); err == nil && len(running) > 0 {
		return fmt.Errorf("%w (%d, such as %s/%s), so nothing was removed; delete or move them first, or end them with --force",
			errInUse, len(running), running[0].Namespace, running[0].Name)
	}
	return err
}

// needed drops the pods that have finished or are ending, and those that a DaemonSet puts on any node.
func needed(pods []corev1.Pod) []corev1.Pod {
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed ||
			pod.DeletionTimestamp != nil || owner != nil && owner.Kind == "DaemonSet"
	})
}
