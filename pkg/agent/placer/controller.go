package placer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

const (
	// requestsAtOnce bounds the requests that one plan has under way.
	requestsAtOnce = 16
	// pause is the wait for a home that is out of reach, and after a write that failed.
	pause = 2 * time.Second
)

// Controller places pods on behalf of one link under one config. All pods are one key: they compete for the same room.
type Controller struct {
	Link     *link.Link
	Config   *contract.Link
	Recorder record.EventRecorder

	claims map[string]*cluster.Cache[corev1.PersistentVolumeClaim]
	// pods spares decoding those that have not changed.
	pods  map[types.UID]*pod
	sizes map[sizeSource]size
	// outdated holds the versions that have been written over. A plan from one of them would give its room away twice.
	outdated   map[types.UID]string
	dismissals dismissals
	// notBefore keeps planning to a part of one core.
	notBefore time.Time
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) error {
	if c.Config.Scheduling == contract.SchedulingHost {
		return nil
	}
	c.claims, c.sizes = map[string]*cluster.Cache[corev1.PersistentVolumeClaim]{}, map[sizeSource]size{}
	for _, o := range c.Config.Offloads {
		c.claims[o.Namespace] = cluster.Open[corev1.PersistentVolumeClaim](ctx, c.Link.Informers, c.Link.Home, cluster.Claims(o.Namespace, cluster.Selector{}))
	}
	return link.Controller[string]{Name: "placer", Watch: c.watch, Sync: c.sync}.Run(ctx, c.Link)
}

func (c *Controller) watch(ctx context.Context, queue *link.Queue[string]) {
	l := c.Link
	if !watched.Await(ctx, l.HomePods.Filled(), l.HomeNodes.Filled()) {
		return
	}
	l.HomePods.OnChange(ctx, func(old, now *cluster.Pod) {
		if now == nil && old.NodeName != "" && !old.Finished {
			c.dismissals.note(old.Decode(), time.Now())
		}
		// Of any other pod, only where it is and whether it has ended matter.
		changed := old == nil || now == nil || old.NodeName != now.NodeName || old.Finished != now.Finished
		if changed || cmp.Or(now, old).AwaitsPlacer() {
			queue.Add(l.ID)
		}
	})
	l.HomeNodes.OnChange(ctx, func(_, _ *corev1.Node) { queue.Add(l.ID) })
	for _, claims := range c.claims {
		claims.OnChange(ctx, func(_, _ *corev1.PersistentVolumeClaim) { queue.Add(l.ID) })
	}
}

func (c *Controller) sync(ctx context.Context, _ string) (time.Duration, error) {
	if wait := time.Until(c.notBefore); wait > 0 {
		return wait, nil
	}
	if !c.Link.Home.Up() {
		return pause, nil
	}
	began := time.Now()
	v, strays, current := c.view()
	if !current {
		c.rest(began)
		return pause, nil // The cache's catching up comes first.
	}
	next := plan(v)
	c.rest(began)
	if len(next.unread) > 0 {
		c.readSizes(ctx, next.unread)
		v.now = time.Now()
		next = plan(v)
	}
	if len(next.unread) > 0 { // An offer has lapsed meanwhile.
		return time.Millisecond, nil
	}
	if err := c.write(ctx, append(next.moves, strays...)); err != nil && ctx.Err() == nil {
		// Backing off for one pod would hold up the others.
		c.Link.Log.Error("cannot place a pod", "error", err)
		return pause, nil
	}
	if next.wake.IsZero() {
		return 0, nil
	}
	return max(time.Until(next.wake), time.Millisecond), nil
}

func (c *Controller) rest(began time.Time) {
	c.notBefore = time.Now().Add(min(max(3*time.Since(began), 5*time.Millisecond), time.Second))
}

// view reads the caches, and returns false while they lack one of the placer's own writes. It also
// returns the moves that free the pods of a policy which has left Git. It has no pods unless one is this link's to place.
func (c *Controller) view() (v view, strays []move, current bool) {
	waiting := slices.DeleteFunc(c.Link.HomePods.By(cluster.ByNode, ""), func(p *cluster.Pod) bool { return !p.AwaitsPlacer() })
	if len(waiting) == 0 {
		c.forgetGone()
		return view{}, nil, true
	}
	v = view{now: time.Now(), nodes: c.Link.HomeNodes.List(), sizes: c.sizes, volumes: map[types.UID]volumes{}}
	v.policies = ownPolicies(c.Config, v.nodes)
	maps.DeleteFunc(c.sizes, func(_ sizeSource, s size) bool { return v.now.After(s.expires) })
	busy := false
	for _, p := range waiting {
		switch {
		case v.policies[p.PlacedBy]:
			busy = true
		case p.Gated && !slices.ContainsFunc(v.nodes, func(n *corev1.Node) bool { return carries(n, p.PlacedBy) }):
			strays = append(strays, ungate(newPod(c.Config, p.Decode(), v.now)))
		}
	}
	if !busy {
		return view{}, strays, true
	}
	return v, strays, c.addPods(&v)
}

func (c *Controller) addPods(v *view) (current bool) {
	cached := c.Link.HomePods.List()
	pods := make(map[types.UID]*pod, len(cached))
	current = true
	for _, item := range cached {
		p := c.pods[item.UID]
		if p == nil {
			p = newPod(c.Config, item.Decode(), v.now)
			c.dismissals.warn(p)
		} else if p.ResourceVersion != item.ResourceVersion {
			p = newPod(c.Config, item.Decode(), p.seen)
			c.dismissals.warn(p)
		}
		pods[p.UID], v.pods = p, append(v.pods, p)
		current = current && c.outdated[p.UID] != p.ResourceVersion
		if claims := c.claims[p.Namespace]; claims != nil && p.policy != "" && len(item.Claims) > 0 {
			v.volumes[p.UID] = volumesOf(p, func(name string) *corev1.PersistentVolumeClaim { return claims.Get(p.Namespace, name) })
		}
	}
	c.pods = pods
	return current
}

// forgetGone keeps a placer that has nothing to do from holding on to deleted pods.
func (c *Controller) forgetGone() {
	maps.DeleteFunc(c.pods, func(_ types.UID, p *pod) bool { return c.Link.HomePods.Get(p.Namespace, p.Name) == nil })
}

func (c *Controller) readSizes(ctx context.Context, sources []sizeSource) {
	sizes, errs := make([]size, len(sources)), make([]error, len(sources))
	each(len(sources), func(i int) { sizes[i], errs[i] = readSize(ctx, c.Link.Home.Client, sources[i]) })
	for i, source := range sources {
		c.sizes[source] = sizes[i]
	}
	if err := cmp.Or(errs...); err != nil && ctx.Err() == nil {
		c.Link.Log.Warn("cannot read the size of a group, so its pods wait", "error", err)
	}
}

func (c *Controller) write(ctx context.Context, moves []move) error {
	errs := make([]error, len(moves))
	each(len(moves), func(i int) { errs[i] = c.writeOne(ctx, moves[i]) })
	c.outdated = map[types.UID]string{}
	for i, m := range moves {
		if errs[i] == nil || apierrors.IsConflict(errs[i]) || apierrors.IsNotFound(errs[i]) {
			c.outdated[m.from.UID], errs[i] = m.from.ResourceVersion, nil
		}
	}
	return cmp.Or(errs...)
}

// each calls do with every number below n, several at once.
func each(n int, do func(int)) {
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for i := range n {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait() // None returns an error.
}
