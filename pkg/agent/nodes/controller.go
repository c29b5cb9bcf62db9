package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// Controller serves the nodes of one link under one config.
type Controller struct {
	Link   *link.Link
	Config *contract.Link
	// Problem names the PerNode nodes that cannot be made.
	Problem watched.Value[string]

	demands demandReader
	// events counts the changes in the caches that bear on the nodes.
	events atomic.Int64
	// shown is what the nodes were last made to show. It is zero after a failure or an outage.
	shown inputs
}

// inputs is all that the nodes' state follows from, but for the time and for nodes at home that are not the link's.
type inputs struct {
	events  int64
	used    *usage.ByNode
	relays  link.RelayHealth
	kubelet *link.Kubelet
}

// Run works until ctx ends. All of a link's nodes are one key: they share their sums.
func (c *Controller) Run(ctx context.Context) error {
	const interval, gather, spacing = 2 * time.Second, 50 * time.Millisecond, 400 * time.Millisecond
	var notBefore time.Time
	complain := rate.Sometimes{Interval: time.Minute}
	return link.Controller[string]{
		Name: "nodes",
		Watch: func(ctx context.Context, queue *link.Queue[string]) {
			soon := func() {
				c.events.Add(1)
				queue.AddAfter(c.Link.ID, gather)
			}
			c.Link.HomeNodes.OnChange(ctx, func(old, now *corev1.Node) {
				if cmp.Or(now, old).Labels[contract.LinkLabel] == c.Link.ID {
					soon()
				}
			})
			c.Link.HostNodes.OnChange(ctx, func(old, now *corev1.Node) {
				if !heartbeat(old, now) {
					soon()
				}
			})
			c.Link.HomePods.OnChange(ctx, func(old, now *cluster.Pod) {
				c.events.Add(1)
				if moved(old, now) && c.Link.Node(cmp.Or(now, old).NodeName) != nil {
					soon()
				}
			})
			c.Link.HostPods.OnChange(ctx, func(old, now *cluster.Pod) {
				c.events.Add(1)
				if moved(old, now) && cmp.Or(now, old).Link == c.Link.ID {
					soon()
				}
			})
			c.events.Add(1)
			queue.Add(c.Link.ID)
		},
		Sync: func(ctx context.Context, _ string) (time.Duration, error) {
			// A burst of pods costs a write now and then, and not one for each pod.
			if wait := time.Until(notBefore); wait > 0 {
				return wait, nil
			}
			began := time.Now()
			defer func() { notBefore = began.Add(min(max(spacing, 5*time.Since(began)), interval)) }()
			// Backing off for one bad node would let the others go stale.
			if err := c.sync(ctx); err != nil && ctx.Err() == nil {
				complain.Do(func() { c.Link.Log.Error("cannot update a virtual node", "error", err) })
			}
			return interval, nil
		},
	}.Run(ctx, c.Link)
}

// heartbeat reports whether a change to a host node holds nothing new.
func heartbeat(old, now *corev1.Node) bool {
	return old != nil && now != nil && maps.Equal(old.Labels, now.Labels) &&
		equality.Semantic.DeepEqual(&old.Spec, &now.Spec) && equality.Semantic.DeepEqual(&old.Status, &now.Status)
}

// moved reports whether a pod has come, gone, got a node or finished.
func moved(old, now *cluster.Pod) bool {
	return old == nil || now == nil || old.NodeName != now.NodeName || old.Finished != now.Finished
}

func (c *Controller) sync(ctx context.Context) error {
	l := c.Link
	if !l.Home.Up() || !l.HomeNodes.Synced() {
		return nil
	}
	if problem := l.HostProblem(); problem != "" {
		c.shown = inputs{}
		var errs []error
		for _, node := range l.Nodes() {
			errs = append(errs, c.writeStatus(ctx, node, func(next *corev1.Node) { showOutage(next, problem, metav1.Now()) }))
		}
		return errors.Join(errs...)
	}
	// An agent that has only just started has no news yet, good or bad.
	if !l.Host.Up() || !l.Synced() {
		return nil
	}
	now := inputs{events: c.events.Load(), relays: l.Relays()}
	now.used, _ = l.HostUsage.Get()
	now.kubelet, _ = l.Kubelet.Get()
	// A large host takes long to sum up. A stock-out ends by the clock, and a name that was taken is freed unseen.
	if taken, _ := c.Problem.Get(); now == c.shown && taken == "" && !c.Config.IsElastic() {
		return nil
	}
	c.shown = inputs{}
	err := c.syncNodes(ctx, now.used)
	if err == nil {
		c.shown = now
	}
	return err
}

func (c *Controller) syncNodes(ctx context.Context, reported *usage.ByNode) error {
	l, groups := c.Link, map[string]Group{}
	for _, group := range Groups(c.Config, l.HostNodes.List()) {
		groups[group.Name] = group
	}
	errs := []error{c.createMissing(ctx, groups)}
	for _, pair := range l.Pairs() {
		if group, served := groups[pair.Home.NodeName]; served {
			group.pods = append(group.pods, pair)
			groups[pair.Home.NodeName] = group
		}
	}
	var used usage.ByNode
	if reported != nil {
		used = *reported
	}
	var own demands
	if c.Config.Scheduling != contract.SchedulingHost {
		own = c.demands.all(l, c.Config)
	}
	for _, node := range l.Nodes() {
		group := groups[node.Name]
		group.stockOutUntil = stockOutUntil(c.Config, node, l.StockOuts.Until(node.Name), time.Now())
		errs = append(errs, c.syncNode(ctx, node, group, used, own))
	}
	return errors.Join(errs...)
}

func (c *Controller) createMissing(ctx context.Context, groups map[string]Group) error {
	if c.Config.Nodes.Mode != contract.NodesPerNode || c.Config.Leaving {
		return nil
	}
	var errs []error
	var taken []string
	client := c.Link.Home.Client.CoreV1().Nodes()
	for name, group := range groups {
		if c.Link.Node(name) != nil {
			continue
		}
		existing, err := client.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
			mirror(node, c.Config, group.Members[0])
			_, err = client.Create(ctx, node, metav1.CreateOptions{})
		} else if err == nil && existing.Labels[contract.LinkLabel] != c.Link.ID {
			taken = append(taken, name)
		}
		errs = append(errs, err)
	}
	problem := ""
	if len(taken) > 0 {
		problem = fmt.Sprintf("%s already has a node named %s; turn off nodes.keepNames, or leave that node out with nodes.selector", c.Config.Home.Name, slices.Min(taken))
	}
	c.Problem.Set(problem)
	return errors.Join(errs...)
}

func (c *Controller) syncNode(ctx context.Context, node *corev1.Node, group Group, used usage.ByNode, own demands) (err error) {
	if node.Labels[contract.ModeLabel] == string(contract.NodesPerNode) {
		client := c.Link.Home.Client.CoreV1().Nodes()
		var hostNode *corev1.Node
		if c.Config.Nodes.Mode == contract.NodesPerNode && len(group.Members) == 1 {
			hostNode = group.Members[0]
		}
		behind, perNode := c.Link.Behind(node)
		group.gone = perNode && behind == nil
		// Deleting a node deletes its pods, so it is cordoned first and goes only when empty.
		if (hostNode == nil || c.Config.Leaving) && node.Spec.Unschedulable && !c.runsPods(node) {
			return settled(client.Delete(ctx, node.Name, *metav1.NewRVDeletionPrecondition(node.ResourceVersion)))
		}
		next := node.DeepCopy()
		if mirror(next, c.Config, hostNode); !equality.Semantic.DeepEqual(node, next) {
			if node, err = client.Update(ctx, next, metav1.UpdateOptions{}); err != nil {
				return settled(err)
			}
		}
	}
	return c.writeStatus(ctx, node, func(next *corev1.Node) {
		showHost(next, c.Config, group, used, metav1.Now())
		// Until the relay has reported, an earlier leader's figures are the better ones.
		if used == nil && len(node.Status.Allocatable) > 0 {
			next.Status.Capacity, next.Status.Allocatable = node.Status.Capacity, node.Status.Allocatable
			return
		}
		showRoom(next, c.Config, group, used, own)
	})
}

// runsPods leaves out DaemonSets' pods that the host does not run: they wait on any node for ever.
func (c *Controller) runsPods(node *corev1.Node) bool {
	return slices.ContainsFunc(c.Link.HomePods.By(cluster.ByNode, node.Name), func(pod *cluster.Pod) bool {
		if _, paired := c.Link.Pair(pod.Namespace, pod.Name); paired || pod.Finished {
			return paired
		}
		owner := metav1.GetControllerOf(pod.Decode())
		return owner == nil || owner.Kind != "DaemonSet"
	})
}

func (c *Controller) writeStatus(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) error {
	next := node.DeepCopy()
	change(next)
	showRelays(node, next, c.Link.Relays(), func() bool { return c.runsPods(node) }, metav1.Now())
	kubelet, _ := c.Link.Kubelet.Get()
	if showKubelet(next, kubelet); equality.Semantic.DeepEqual(node, next) {
		return nil
	}
	_, err := c.Link.Home.Client.CoreV1().Nodes().UpdateStatus(ctx, next, metav1.UpdateOptions{})
	return settled(err)
}

// settled drops the errors of a cache that is behind: its catching up brings another sync.
func settled(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
