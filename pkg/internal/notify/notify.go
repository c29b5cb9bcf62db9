// Package notify sends events to Flux's notification-controller. Sending never
// waits: a receiver that is down or slow costs events, not reconciles.
package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fluxcd/pkg/runtime/events"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

const (
	queueLength = 1024
	// farewell is how long a process that is stopping goes on sending.
	farewell = 2 * time.Second
)

// Event is something that happened to a cluster, or to the fleet.
type Event struct {
	// Cluster is empty for the fleet.
	Cluster  string
	Revision string
	Reason   string
	Message  string
	Failure  bool
	// Token, when set, lets the receiver drop the same event from another
	// reconciler. Otherwise the event is never taken for a repeat.
	Token string
}

// Notifier queues events for one receiver.
type Notifier struct {
	recorder events.Recorder
	queue    chan Event
	dropped  atomic.Int64
}

// New makes a notifier for the receiver at address.
func New(address string, log *slog.Logger) (*Notifier, error) {
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("the events address %q is not a URL like http://notification-controller.flux-system.svc.cluster.local./", address)
	}
	recorder, err := events.NewRecorder(logr.FromSlogHandler(log.Handler()), address, "exclave")
	return &Notifier{recorder: recorder, queue: make(chan Event, queueLength)}, err
}

// Send queues an event. A full queue loses its oldest, because the newest says how things stand.
func (n *Notifier) Send(event Event) {
	for {
		select {
		case n.queue <- event:
			return
		default:
		}
		select {
		case <-n.queue:
			n.dropped.Add(1)
		default:
		}
	}
}

// Dropped counts the events that the queue has lost.
func (n *Notifier) Dropped() int64 { return n.dropped.Load() }

// Run delivers events in order until ctx ends. Flux's recorder cannot be
// cancelled, so a delivery that hangs is left to its own timeout.
func (n *Notifier) Run(ctx context.Context) {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		for ctx.Err() == nil || len(n.queue) > 0 {
			select {
			case event := <-n.queue:
				n.deliver(event)
			case <-ctx.Done():
			}
		}
	}()
	<-ctx.Done()
	select {
	case <-drained:
	case <-time.After(farewell):
	}
}

func (n *Notifier) deliver(event Event) {
	// An Alert accepts only Flux's own kinds.
	subject := &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "exclave.dev/v1alpha1", Kind: "Kustomization"},
		ObjectMeta: metav1.ObjectMeta{Namespace: contract.Namespace, Name: "exclave-" + cmp.Or(event.Cluster, "fleet")},
	}
	metadata := map[string]string{"exclave.dev/token": cmp.Or(event.Token, rand.Text())}
	if event.Revision != "" {
		metadata["exclave.dev/revision"] = event.Revision
	}
	if _, commit, ok := strings.Cut(event.Revision, "sha1:"); ok {
		metadata["event.toolkit.fluxcd.io/commit"] = commit
	}
	severity := corev1.EventTypeNormal
	if event.Failure {
		severity = corev1.EventTypeWarning
	}
	n.recorder.AnnotatedEventf(subject, nil, metadata, severity, event.Reason, "Reconcile", "%s", event.Message)
}
