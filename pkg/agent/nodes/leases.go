package nodes

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

const leaseSeconds = 40

// RenewLeases tells home that the agent is alive, until ctx ends. Whether the host
// is shows in each node's Ready condition.
func RenewLeases(ctx context.Context, l *link.Link) error {
	if !watched.Await(ctx, l.HomeNodes.Filled()) {
		return nil
	}
	complain := rate.Sometimes{Interval: time.Minute}
	for {
		nodes := l.Nodes()
		// A few nodes are cheap to renew often. Many get a kubelet's ten seconds.
		next := time.After(min(3*time.Second+time.Duration(len(nodes))*50*time.Millisecond, 10*time.Second))
		var renewals errgroup.Group
		renewals.SetLimit(16)
		for _, node := range nodes {
			renewals.Go(func() error { return renewLease(ctx, l, node) })
		}
		if err := renewals.Wait(); err != nil && l.Home.Up() && ctx.Err() == nil {
			complain.Do(func() { l.Log.Error("cannot renew a node's Lease", "error", err) })
		}
		select {
		case <-ctx.Done():
			return nil
		case <-next:
		}
	}
}

func renewLease(ctx context.Context, l *link.Link, node *corev1.Node) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	leases := l.Home.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	now := metav1.NowMicro()
	patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, now.UTC().Format(metav1.RFC3339Micro))
	_, err := leases.Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if !apierrors.IsNotFound(err) {
		return err
	}
	_, err = leases.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name:            node.Name,
			Labels:          map[string]string{contract.LinkLabel: l.ID},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &node.Name, LeaseDurationSeconds: new(int32(leaseSeconds)), RenewTime: &now},
	}, metav1.CreateOptions{})
	return err
}
