package pods

import (
	"context"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// BringEventsHome repeats host pods' events on their home pods, until ctx ends.
// Events far outnumber pods, so they are watched and never cached.
func (c *Controller) BringEventsHome(ctx context.Context) error {
	// Those from before this leader were the last one's to bring, but for the change-over.
	since := time.Now().Add(-20 * time.Second)
	if !watched.Await(ctx, c.Link.HomePods.Filled(), c.Link.HostPods.Filled()) {
		return nil
	}
	var watches sync.WaitGroup
	for _, offload := range c.Config.Offloads {
		watches.Go(func() { c.followEvents(ctx, &offload, since) })
	}
	watches.Wait()
	return nil
}

func (c *Controller) followEvents(ctx context.Context, offload *contract.Offload, since time.Time) {
	host := c.Link.Host
	early := &earlyEvents{waiting: map[types.UID]*earlyPod{}, deliver: func(event *corev1.Event) bool { return c.repeatEvent(offload, event) }}
	c.Link.HostPods.OnChange(ctx, func(_, now *cluster.Pod) {
		if now != nil && now.Namespace == offload.HostNamespace {
			early.arrived(now.UID)
		}
	})
	feed := &eventFeed{
		newest: since,
		open: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			// Failures during a cut would build a backoff that outlasts it.
			host.AwaitUp(ctx)
			options.FieldSelector = "involvedObject.kind=Pod"
			return host.Client.CoreV1().Events(offload.HostNamespace).Watch(ctx, options)
		},
		handle: early.add,
		failed: func(err error) {
			c.Link.Log.Warn("cannot watch the host's events, so pods at home lack them", "namespace", offload.HostNamespace, "error", err)
		},
	}
	feed.run(ctx)
}

// repeatEvent returns false for an event whose host pod may have yet to reach the cache.
func (c *Controller) repeatEvent(offload *contract.Offload, event *corev1.Event) bool {
	about := event.InvolvedObject
	home := c.Link.HomePods.Get(offload.Namespace, about.Name)
	if home == nil || !concernsHome(c.Config, event) {
		return true
	}
	if pair, ok := c.Link.Pair(home.Namespace, home.Name); !ok || pair.Host.UID != about.UID {
		return false
	}
	if tellsOfNoGrowth(event) {
		c.growth.tell(types.NamespacedName{Namespace: home.Namespace, Name: home.Name}, about.UID)
	}
	subject := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: home.Namespace, Name: home.Name, UID: home.UID, FieldPath: about.FieldPath}
	c.Recorder.Event(subject, event.Type, event.Reason, event.Message)
	return true
}

func concernsHome(config *contract.Link, event *corev1.Event) bool {
	switch {
	case event.Reason == "Scheduled": // Otherwise home has said where it scheduled the pod.
		return config.Scheduling == contract.SchedulingHost
	case event.Reason == "FailedMount": // A held pod fails to mount its volume on purpose.
		return !strings.Contains(event.Message, holdVolume)
	case event.InvolvedObject.FieldPath == "spec.initContainers{"+hostsContainer+"}":
		return event.Type == corev1.EventTypeWarning
	}
	return true
}
