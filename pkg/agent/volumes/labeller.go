package volumes

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// labeller shows on a link's virtual nodes which of the hostClaims each one reaches.
type labeller struct {
	link   *link.Link
	config *contract.Link
	// claims is by the node label.
	claims map[string]watchedClaim
}

// watchedClaim is one of the hostClaims. Its cache holds no other claim of the host's.
type watchedClaim struct {
	namespace, name string
	cache           *cluster.Cache[corev1.PersistentVolumeClaim]
}

func runLabeller(ctx context.Context, l *link.Link, config *contract.Link) error {
	b := &labeller{link: l, config: config, claims: map[string]watchedClaim{}}
	for _, o := range config.Offloads {
		for _, name := range o.HostClaims {
			cache := cluster.Open[corev1.PersistentVolumeClaim](ctx, l.Informers, l.Host, cluster.Claims(o.HostNamespace, cluster.Selector{Name: name}))
			b.claims[contract.HostClaimLabel(o.Namespace, name)] = watchedClaim{o.HostNamespace, name, cache}
		}
	}
	return link.Controller[string]{Name: "hostclaims", Watch: b.watch, Sync: b.sync}.Run(ctx, l)
}

func (b *labeller) watch(ctx context.Context, queue *link.Queue[string]) {
	soon := func() { queue.AddAfter(b.link.ID, 100*time.Millisecond) }
	relabelled := func(old, now *corev1.Node) {
		if old == nil || now == nil || !maps.Equal(old.Labels, now.Labels) {
			soon()
		}
	}
	b.link.HomeNodes.OnChange(ctx, relabelled)
	b.link.HostNodes.OnChange(ctx, relabelled)
	for _, claim := range b.claims {
		claim.cache.OnChange(ctx, func(_, _ *corev1.PersistentVolumeClaim) { soon() })
	}
}

func (b *labeller) sync(ctx context.Context, _ string) (after time.Duration, err error) {
	if !b.link.Home.Up() || !b.link.Host.Up() || !b.link.Synced() {
		return cutPause, nil
	}
	reaches := map[string]func(*corev1.Node) bool{}
	for label, claim := range b.claims {
		if !claim.cache.Synced() { // The nodes keep what an earlier agent knew.
			reaches[label], after = func(node *corev1.Node) bool { return node.Labels[label] != "" }, cutPause
		} else if reaches[label], err = b.reach(ctx, claim.cache.Get(claim.namespace, claim.name)); err != nil {
			return 0, err
		}
	}
	var errs []error
	for _, node := range b.link.Nodes() {
		next := node.DeepCopy()
		maps.DeleteFunc(next.Labels, func(label, _ string) bool { return strings.HasPrefix(label, contract.HostClaimLabelPrefix) })
		for label, reached := range reaches {
			if reached(node) {
				next.Labels[label] = "true"
			}
		}
		errs = append(errs, client.IgnoreNotFound(patch(ctx, b.link.Home.Client.CoreV1().Nodes().Patch, node, next, "status")))
	}
	return after, errors.Join(errs...)
}

// reach returns the test of whether a virtual node reaches a host's claim, which may be nil.
func (b *labeller) reach(ctx context.Context, claim *corev1.PersistentVolumeClaim) (func(*corev1.Node) bool, error) {
	if !mountable(claim) || claim.Spec.VolumeName == "" || !choosesNodes(b.config) {
		return func(*corev1.Node) bool { return mountable(claim) }, nil
	}
	behind, err := found(b.link.Host.Client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{}))
	atHome := &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{NodeAffinity: pin(b.config, reach(b.config, behind, b.link.HostNodes.List()))}}
	return func(node *corev1.Node) bool { return storagehelpers.CheckNodeAffinity(atHome, node.Labels) == nil }, err
}
