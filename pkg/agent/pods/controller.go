package pods

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/pod-security-admission/policy"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/copies"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

const (
	workers = 32
	// cutPause is how often a pod is looked at while one of its clusters is out of reach.
	cutPause = 2 * time.Second
)

// podSecurity never changes, so links share it.
var podSecurity = sync.OnceValues(func() (policy.Evaluator, error) { return policy.NewEvaluator(policy.DefaultChecks(), nil) })

// Controller runs the pods of one link under one config. Its keys are home pods' names.
type Controller struct {
	Link     *link.Link
	Config   *contract.Link
	Copier   *copies.Copier
	Recorder record.EventRecorder
	Steps    []Step
	Deleted  *DeletedPods

	security  policy.Evaluator
	quota     *quotaTracker
	fencing   fencingToken
	templates map[string]*cluster.Cache[metav1.PartialObjectMetadata]

	homeNamespaces, hostNamespaces namespaceReader

	// started holds the UIDs of the held host pods that have been let start.
	started sync.Map
	// released holds the UIDs of the host pods that have just lost their finalizer.
	released *utilcache.Expiring
	growth   growthFailures
	// staleUntil is the last time at which the home cache may have been stale.
	staleUntil atomic.Pointer[time.Time]
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) (err error) {
	c.security, err = podSecurity()
	if err != nil {
		return err
	}
	c.quota, c.fencing.link = newQuotaTracker(c.Config), c.Link
	c.homeNamespaces.cluster, c.hostNamespaces.cluster = c.Link.Home, c.Link.Host
	c.released = utilcache.NewExpiring()
	c.staleUntil.Store(new(time.Now()))
	c.openTemplates(ctx)
	return link.Controller[types.NamespacedName]{Name: "pods", Workers: workers, Watch: c.watch, Sync: c.sync}.Run(ctx, c.Link)
}

// watch waits only for the host, whose kept pods must be restored even if home never answers.
func (c *Controller) watch(ctx context.Context, queue *link.Queue[types.NamespacedName]) {
	l := c.Link
	enqueueHome := func(pod *cluster.Pod) {
		key := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
		switch {
		case l.HostPod(pod.Namespace, pod.Name) != nil:
			queue.Add(key)
		case l.Node(pod.NodeName) != nil, pod.SentTo == l.ID, pod.NodeName == "" && c.Config.Scheduling == contract.SchedulingHost:
			// In a burst, starting pods matters more than reporting on them.
			queue.AddFirst(key)
		}
	}
	l.HomePods.OnChange(ctx, func(old, now *cluster.Pod) { enqueueHome(cmp.Or(now, old)) })
	l.HomeNodes.OnChange(ctx, func(old, now *corev1.Node) {
		if old == nil {
			for _, pod := range l.HomePods.By(cluster.ByNode, now.Name) {
				enqueueHome(pod)
			}
		}
	})
	l.HostNodes.OnChange(ctx, func(old, now *corev1.Node) {
		if old != nil && (now == nil || now.Spec.Unschedulable != old.Spec.Unschedulable) {
			for _, pod := range l.HomePods.By(cluster.ByNode, c.Config.PerNodeName(old.Name)) {
				enqueueHome(pod)
			}
		}
	})
	for namespace, templates := range c.templates {
		templates.OnChange(ctx, func(old, now *metav1.PartialObjectMetadata) {
			queue.Add(types.NamespacedName{Namespace: namespace, Name: cmp.Or(now, old).Name})
		})
	}
	// A deletion is queued only once it is recorded, so that its sync finds the exit codes.
	c.Deleted.subscribe(queue.Add)
	c.growth.subscribe(queue.Add)
	c.Copier.OnHoldup(queue.Add)
	watched.Await(ctx, c.Deleted.watching, l.HostPods.OnChange(ctx, func(old, now *cluster.Pod) {
		if wasDeleted(l, old, now) {
			c.quota.record(old.HomeUID, nil)
			c.started.Delete(old.UID)
			c.growth.forget(old.UID)
		}
		if now != nil && now.Link == l.ID {
			c.count(now)
			queue.Add(types.NamespacedName{Namespace: now.HomeNamespace, Name: now.Name})
		}
	}))
}

func (c *Controller) count(host *cluster.Pod) {
	if host.Finished {
		c.quota.record(host.HomeUID, nil)
	} else if len(c.Config.Quota) > 0 {
		c.quota.record(host.HomeUID, host.Decode())
	}
}

func (c *Controller) sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	l := c.Link
	if !l.Host.Up() {
		return cutPause, c.syncWithoutHost(ctx, key)
	}
	if !l.Home.Up() || !l.Synced() {
		c.staleUntil.Store(new(time.Now()))
		return cutPause, c.syncWithoutHome(ctx, key)
	}
	host := l.HostPod(key.Namespace, key.Name).Decode()
	in := c.input(key)
	if host != nil && in.Home != nil && in.Node == nil {
		if taken, err := c.boundElsewhere(ctx, in.Home); err != nil {
			return 0, err
		} else if taken {
			return 0, c.withdraw(ctx, key, host)
		}
	}
	next := decide(in, host, time.Now())
	if host == nil && next != conclude {
		c.Deleted.forget(key)
	}
	switch next {
	case evictOrphan:
		if err := c.evictOrphan(ctx, key, host); err != nil || host != nil {
			return 0, err
		}
		return 0, c.answerRecall(ctx, key)
	case create:
		return c.create(ctx, in)
	case follow:
		return c.follow(ctx, in, host)
	case stop:
		return 0, c.stop(ctx, in, host)
	case replace:
		return c.replace(ctx, in, host)
	case watchTrial:
		return c.watchTrial(ctx, in, host)
	case abandon:
		return 0, c.abandon(ctx, in, host)
	case remake:
		return c.remake(ctx, in, host)
	case dismiss:
		if gone, err := c.confirmGone(ctx, in); err != nil || !gone {
			return 0, err
		}
		return 0, c.dismiss(ctx, in.Home)
	case giveUp:
		return 0, c.giveUp(ctx, in, host)
	case conclude:
		return 0, c.conclude(ctx, in)
	case rest:
		if host == nil && replaceable(in.Home) {
			return max(time.Until(in.Home.CreationTimestamp.Add(refusalShown)), time.Second), nil
		}
	}
	return 0, c.release(ctx, host)
}

// input returns the home pod of a key, with a nil Home unless it is this link's to run.
func (c *Controller) input(key types.NamespacedName) Input {
	in := Input{Link: c.Config, Offload: c.Config.Offload(key.Namespace)}
	home := c.Link.HomePods.Get(key.Namespace, key.Name).Decode()
	if home == nil {
		return in
	}
	in.Offload, in.Node = c.Config.OffloadOf(home), c.Link.Node(cmp.Or(home.Spec.NodeName, contract.SentFor(home)))
	if c.Link.Serves(home) || home.Spec.NodeName == "" && made(home) && c.Config.Scheduling == contract.SchedulingHost {
		in.Home = home
	}
	if in.Home != nil && home.Spec.NodeName == "" && in.Node == nil {
		in.cordoned = c.cordoned(home)
	}
	if behind, perNode := c.Link.Behind(in.Node); perNode {
		in.nodeClosed = behind == nil || behind.Spec.Unschedulable && ownerKind(home) != "DaemonSet"
	}
	return in
}
