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
		feed := &eventFeed{Controller: c, offload: &offload, since: since, version: anyVersion}
		watches.Go(func() { wait.UntilWithContext(ctx, feed.watch, 2*time.Second) })
	}
	watches.Wait()
	return nil
}

// anyVersion starts a watch with what there is. Asking for the very latest times out on older etcds.
const anyVersion = "0"

type eventFeed struct {
	*Controller
	offload *contract.Offload
	since   time.Time
	version string
}

func (f *eventFeed) watch(ctx context.Context) {
	stream, err := f.Link.Host.Client.CoreV1().Events(f.offload.HostNamespace).Watch(ctx, metav1.ListOptions{
		FieldSelector: "involvedObject.kind=Pod", ResourceVersion: f.version, AllowWatchBookmarks: true,
	})
	if err != nil {
		return
	}
	defer stream.Stop()
	heard := f.since
	defer func() { f.since = heard }()
	for change := range stream.ResultChan() {
		event, ok := change.Object.(*corev1.Event)
		if !ok { // The version is too old: start again from what there is.
			f.version = anyVersion
			return
		}
		f.version = event.ResourceVersion
		if at := occurred(event); change.Type != watch.Deleted && change.Type != watch.Bookmark && !at.Before(f.since) {
			f.repeat(ctx, event)
			if at.After(heard) {
				heard = at
			}
		}
	}
}

func occurred(event *corev1.Event) time.Time {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.Time
	case !event.LastTimestamp.IsZero():
		return event.LastTimestamp.Time
	}
	return event.CreationTimestamp.Time
}

func (f *eventFeed) repeat(ctx context.Context, event *corev1.Event) {
	about := event.InvolvedObject
	home := f.Link.HomePods.Get(f.offload.Namespace, about.Name)
	// Home has said where it scheduled the pod.
	if home == nil || event.Reason == "Scheduled" && f.Config.Scheduling != contract.SchedulingHost {
		return
	}
	// A held pod fails to mount its volume on purpose.
	if event.Reason == "FailedMount" && strings.Contains(event.Message, holdVolume) {
		return
	}
	ours := func(context.Context) (bool, error) {
		pair, ok := f.Link.Pair(home.Namespace, home.Name)
		return ok && pair.Host.UID == about.UID, nil
	}
	if known, _ := ours(ctx); !known {
		// An event can outrun its pod, which comes by another watch.
		young := time.Since(occurred(event)) < 5*time.Second && f.Link.HostPods.Get(about.Namespace, about.Name) == nil
		if !young || wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 500*time.Millisecond, false, ours) != nil {
			return
		}
	}
	subject := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: home.Namespace, Name: home.Name, UID: home.UID, FieldPath: about.FieldPath}
	f.Recorder.Event(subject, event.Type, event.Reason, event.Message)
}
