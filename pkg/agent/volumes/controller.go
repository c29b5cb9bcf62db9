package volumes

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

const (
	// cutPause is how often a claim is looked at while a cluster or a cache cannot be relied on.
	cutPause = 2 * time.Second
	// inUsePause is how often a deleted claim is looked at while a pod still runs with it.
	inUsePause = 5 * time.Second
	// refusalPause is how often something is tried again that has been refused.
	refusalPause = 30 * time.Second
)

// controller keeps a link's volumes under one config. Its keys are home claims' names.
type controller struct {
	*Keeper
	config   *contract.Link
	recorder record.EventRecorder

	standIns *cluster.Cache[corev1.PersistentVolume]
	classes  *cluster.Cache[storagev1.StorageClass]
	// homeClaims and hostClaims have a cache for each home namespace.
	homeClaims, hostClaims map[string]*cluster.Cache[corev1.PersistentVolumeClaim]
}

// Run binds, pins, grows and releases volumes until ctx ends.
func (k *Keeper) Run(ctx context.Context, l *link.Link) error {
	recorder := l.NewRecorder(ctx)
	return l.Configs.Each(ctx, func(ctx context.Context, config *contract.Link) error {
		c := &controller{Keeper: k, config: config, recorder: recorder}
		c.openCaches(ctx)
		parts, ctx := errgroup.WithContext(ctx)
		parts.Go(func() error { return runLabeller(ctx, l, config) })
		parts.Go(func() error {
			return link.Controller[types.NamespacedName]{Name: "volumes", Workers: 4, Watch: c.watch, Sync: c.sync}.Run(ctx, l)
		})
		return parts.Wait()
	})
}

func (c *controller) watch(ctx context.Context, queue *link.Queue[types.NamespacedName]) {
	c.standIns.OnChange(ctx, func(old, now *corev1.PersistentVolume) {
		if key := madeFor(c.link.ID, cmp.Or(now, old)); c.config.Offload(key.Namespace) != nil {
			queue.Add(key)
		}
	})
	for namespace := range c.homeClaims {
		enqueue := func(old, now *corev1.PersistentVolumeClaim) {
			queue.Add(types.NamespacedName{Namespace: namespace, Name: cmp.Or(now, old).Name})
		}
		c.homeClaims[namespace].OnChange(ctx, enqueue)
		c.hostClaims[namespace].OnChange(ctx, enqueue)
	}
	c.link.HomePods.OnChange(ctx, func(_, now *cluster.Pod) {
		if now == nil || now.NodeName != "" || c.homeClaims[now.Namespace] == nil {
			return
		}
		for _, claim := range now.Claims {
			queue.Add(types.NamespacedName{Namespace: now.Namespace, Name: claim})
		}
	})
}

func (c *controller) sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	if !c.link.Home.Up() || !c.link.Host.Up() || !c.link.Synced() || !c.standIns.Synced() {
		return cutPause, nil
	}
	// An earlier claim's volume goes before a new claim of its name gets one.
	offload := c.config.Offload(key.Namespace)
	var again time.Duration
	for _, volume := range c.standIns.By(byClaim, key.String()) {
		if madeFor(c.link.ID, volume) == key && released(volume) && hostNamespace(volume) == offload.HostNamespace {
			if done, err := c.release(ctx, volume.Name); err != nil {
				return 0, err
			} else if !done {
				again = inUsePause
			}
		}
	}
	after, err := c.syncClaim(ctx, key, offload)
	return cmp.Or(again, after), err
}

func (c *controller) syncClaim(ctx context.Context, key types.NamespacedName, offload *contract.Offload) (time.Duration, error) {
	claim := c.homeClaims[key.Namespace].Get(key.Namespace, key.Name)
	listed := slices.Contains(offload.HostClaims, key.Name)
	switch {
	case !listed && (claim == nil || claim.DeletionTimestamp != nil && claim.Spec.VolumeName == ""):
		return 0, nil
	case !c.homeClaims[key.Namespace].Synced() || !c.hostClaims[key.Namespace].Synced() || !c.classes.Synced():
		return cutPause, nil
	case listed || isPlaceholder(c.standIns.Get("", claim.Spec.VolumeName)):
		return c.syncHostClaim(ctx, key, claim)
	}
	host := c.hostClaims[key.Namespace].Get(offload.HostNamespace, key.Name)
	if claim.Spec.VolumeName == "" {
		return c.place(ctx, claim, host)
	}
	volume := c.standIns.Get("", claim.Spec.VolumeName)
	if ours := volume != nil && judgeVolume(c.config, offload, claim, volume) == nil && bound(claim, volume); !ours {
		return 0, nil
	}
	after, err := c.follow(ctx, claim, volume, host)
	return after, client.IgnoreNotFound(err)
}
