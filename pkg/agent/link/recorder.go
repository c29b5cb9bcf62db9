package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/record"
	recordutil "k8s.io/client-go/tools/record/util"
	"k8s.io/client-go/tools/reference"

	"github.com/exclave-dev/exclave/pkg/contract"
)

const (
	// eventWriters is how many Events one recorder writes at once.
	eventWriters = 16
	// mostQueuedEvents bounds the memory that a home which does not answer can cost.
	mostQueuedEvents = 5000
)

// NewRecorder returns a recorder of events at home, which works until ctx ends.
func (l *Link) NewRecorder(ctx context.Context) record.EventRecorder {
	sink := newEventSink(l.Log, l.writeEvent)
	return recorder{source: corev1.EventSource{Component: contract.AgentName, Host: l.Host.Name}, log: l.Log, add: func(event *corev1.Event) { sink.add(ctx, event) }}
}

// recorder goes straight to a sink, which never blocks. client-go's own keeps 64 KB of channels in between.
type recorder struct {
	source corev1.EventSource
	log    *slog.Logger
	add    func(*corev1.Event)
}

func (r recorder) Event(object runtime.Object, kind, reason, message string) {
	r.AnnotatedEventf(object, nil, kind, reason, "%s", message)
}

func (r recorder) Eventf(object runtime.Object, kind, reason, format string, args ...any) {
	r.AnnotatedEventf(object, nil, kind, reason, format, args...)
}

func (r recorder) AnnotatedEventf(object runtime.Object, annotations map[string]string, kind, reason, format string, args ...any) {
	about, err := reference.GetReference(scheme.Scheme, object)
	if err != nil || !recordutil.ValidateEventType(kind) {
		r.log.Warn("cannot make an event", "type", kind, "reason", reason, "error", err)
		return
	}
	now := metav1.Now()
	r.add(&corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault), Name: recordutil.GenerateEventName(about.Name, now.UnixNano()), Annotations: annotations,
		},
		InvolvedObject: *about, Type: kind, Reason: reason, Message: fmt.Sprintf(format, args...),
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
		Source: r.source, ReportingController: r.source.Component, ReportingInstance: r.source.Host,
	})
}

// writeEvent creates an Event, or patches one that has happened before.
func (l *Link) writeEvent(ctx context.Context, event *corev1.Event, patch []byte) (*corev1.Event, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	events := l.Home.Client.CoreV1().Events(event.Namespace)
	if event.Count > 1 {
		if patched, err := events.Patch(ctx, event.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}); !apierrors.IsNotFound(err) {
			return patched, err
		}
	}
	event.ResourceVersion = ""
	return events.Create(ctx, event, metav1.CreateOptions{})
}

type writeEventFunc func(ctx context.Context, event *corev1.Event, patch []byte) (*corev1.Event, error)

// eventSink writes each object's Events in order, and different objects' side by side. client-go's
// own sink writes one at a time, which suits one node's pods, but not a whole host's.
type eventSink struct {
	write      writeEventFunc
	log        *slog.Logger
	correlator *record.EventCorrelator
	writers    chan struct{}

	mu sync.Mutex
	// queues has an entry for each object that a goroutine is writing about.
	queues map[types.UID][]*corev1.Event
	queued int
}

func newEventSink(log *slog.Logger, write writeEventFunc) *eventSink {
	return &eventSink{
		write: write, log: log, writers: make(chan struct{}, eventWriters), queues: map[types.UID][]*corev1.Event{},
		// A pod's allowance must cover those of the host's kubelet and scheduler, and the agent's own.
		correlator: record.NewEventCorrelatorWithOptions(record.CorrelatorOptions{BurstSize: 100, QPS: 1. / 60}),
	}
}

// add never blocks. The goroutine that it may start ends with the object's queue, or with ctx.
func (s *eventSink) add(ctx context.Context, event *corev1.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queued >= mostQueuedEvents || ctx.Err() != nil {
		return
	}
	about := event.InvolvedObject.UID
	queue, draining := s.queues[about]
	s.queues[about] = append(queue, event)
	s.queued++
	if !draining {
		go func() {
			for event := s.next(about); event != nil; event = s.next(about) {
				s.send(ctx, event)
			}
		}()
	}
}

// next returns nil once an object's queue is empty, and forgets the queue.
func (s *eventSink) next(about types.UID) *corev1.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.queues[about]
	if len(queue) == 0 {
		delete(s.queues, about)
		return nil
	}
	s.queues[about] = queue[1:]
	s.queued--
	return queue[0]
}

// send tries for about two minutes.
func (s *eventSink) send(ctx context.Context, event *corev1.Event) {
	result, err := s.correlator.EventCorrelate(event)
	if err != nil || result.Skip {
		return
	}
	_ = wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10}, func(ctx context.Context) (bool, error) {
		s.writers <- struct{}{}
		defer func() { <-s.writers }()
		var written *corev1.Event
		written, err = s.write(ctx, result.Event, result.Patch)
		if err == nil {
			s.correlator.UpdateState(written)
		}
		return err == nil || isFinal(err), nil
	})
	if err != nil && ctx.Err() == nil && !apierrors.IsAlreadyExists(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		s.log.Warn("cannot write an event at home", "namespace", event.Namespace, "name", event.InvolvedObject.Name, "reason", event.Reason, "error", err)
	}
}

// isFinal is true of an answer that asking again would not change.
func isFinal(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && status.Status().Code < http.StatusTooManyRequests
}
