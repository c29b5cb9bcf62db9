package streams

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// idleTimeout keeps a relay through the pause between two steps of a workflow.
const idleTimeout = 20 * time.Second

// hostUse is what decides whether an elastic host's relay runs.
type hostUse struct {
	// idle is for how long the link has had no pod in the host, or zero while it has one.
	idle time.Duration
	// standing is true if the host has a node that is not one of the link's elastic ones.
	standing bool
	// empty is true if it has no node at all.
	empty bool
	// running is true if the relay has pods now.
	running bool
}

// needsRelay is false where the relay alone would make an autoscaler add a node, or keep one.
func (u hostUse) needsRelay() bool {
	return u.idle == 0 || u.standing || u.running && !u.empty && u.idle < idleTimeout
}

// relayScaler scales an elastic host's relay to zero while the link has no use for it.
type relayScaler struct {
	link     *link.Link
	replicas int32
	asleep   *watched.Value[bool]
	set      *cluster.Cache[appsv1.StatefulSet]
	lastUsed time.Time
}

func (s *relayScaler) run(ctx context.Context) error {
	l, name := s.link, contract.RelayName(s.link.ID)
	s.lastUsed = time.Now()
	s.set = cluster.Open[appsv1.StatefulSet](ctx, l.Informers, l.Host, cluster.NewSource("statefulsets "+contract.Namespace, &appsv1.StatefulSet{},
		cluster.Selector{Name: name},
		func(c *kube.Connection) appsv1client.StatefulSetInterface {
			return c.Client.AppsV1().StatefulSets(contract.Namespace)
		}))
	return link.Controller[string]{Name: "relay", Sync: s.sync, Watch: func(ctx context.Context, queue *link.Queue[string]) {
		l.HostPods.OnChange(ctx, func(old, now *cluster.Pod) {
			if asleep, _ := s.asleep.Get(); asleep && now != nil && now.Link == l.ID {
				queue.Add(name)
			}
		})
		s.set.OnChange(ctx, func(_, _ *appsv1.StatefulSet) { queue.Add(name) })
		l.HostNodes.OnChange(ctx, func(old, now *corev1.Node) {
			if old == nil || now == nil {
				queue.Add(name)
			}
		})
	}}.Run(ctx, l)
}

func (s *relayScaler) sync(ctx context.Context, name string) (time.Duration, error) {
	const interval = time.Second
	l, set := s.link, s.set.Get(contract.Namespace, name)
	if set == nil || !l.Host.Up() || !l.HostPods.Synced() || !l.HostNodes.Synced() {
		return interval, nil
	}
	hostNodes := l.HostNodes.List()
	use := hostUse{standing: nodes.HasStandingNode(l.Config(), hostNodes), empty: len(hostNodes) == 0, running: *set.Spec.Replicas > 0}
	if slices.ContainsFunc(l.HostPods.By(cluster.ByLink, l.ID), func(pod *cluster.Pod) bool { return !pod.Finished }) {
		s.lastUsed = time.Now()
	} else {
		use.idle = max(time.Since(s.lastUsed), time.Nanosecond)
	}
	var wanted int32
	if use.needsRelay() {
		wanted = s.replicas
	}
	s.asleep.Set(wanted == 0)
	if *set.Spec.Replicas == wanted {
		return interval, nil
	}
	_, err := l.Host.Client.AppsV1().StatefulSets(contract.Namespace).Patch(ctx, name, types.MergePatchType,
		fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, wanted), metav1.PatchOptions{}, "scale")
	return interval, err
}
