package pods

import (
	"context"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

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
	feed := &eventFeed{
		newest: since,
		open: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			// Failures during a cut would build a backoff that outlasts it.
			host.AwaitUp(ctx)
			options.FieldSelector = "involvedObject.kind=Pod"
			return host.Client.CoreV1().Events(offload.HostNamespace).Watch(ctx, options)
		},
		handle: func(event *corev1.Event) { c.repeatEvent(ctx, offload, event) },
		failed: func(err error) {
			c.Link.Log.Warn("cannot watch the host's events, so pods at home lack them", "namespace", offload.HostNamespace, "error", err)
		},
	}
	feed.run(ctx)
}

func (c *Controller) repeatEvent(ctx context.Context, offload *contract.Offload, event *corev1.Event) {
	about := event.InvolvedObject
	home := c.Link.HomePods.Get(offload.Namespace, about.Name)
	// Home has said where it scheduled the pod.
	if home == nil || event.Reason == "Scheduled" && c.Config.Scheduling != contract.SchedulingHost {
		return
	}
	// A held pod fails to mount its volume on purpose.
	if event.Reason == "FailedMount" && strings.Contains(event.Message, holdVolume) {
		return
	}
	ours := func(context.Context) (bool, error) {
		pair, ok := c.Link.Pair(home.Namespace, home.Name)
		return ok && pair.Host.UID == about.UID, nil
	}
	if known, _ := ours(ctx); !known {
		// An event can outrun its pod, which comes by another watch.
		young := time.Since(occurred(event)) < 5*time.Second && c.Link.HostPods.Get(about.Namespace, about.Name) == nil
		if !young || wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 500*time.Millisecond, false, ours) != nil {
			return
		}
	}
	subject := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: home.Namespace, Name: home.Name, UID: home.UID, FieldPath: about.FieldPath}
	c.Recorder.Event(subject, event.Type, event.Reason, event.Message)
}
