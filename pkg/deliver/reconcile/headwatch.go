package reconcile

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// headWatch follows a cluster's record, whoever writes it. That is how waves
// span reconcilers, and how a holder learns that its state was tampered with.
type headWatch struct {
	seen  func(record state.Record, brief bool)
	asked func()
	// held reports whether this process writes the record.
	held    func() bool
	changed chan struct{}
	mu      sync.Mutex
	record  state.Record
}

// newHeadWatch calls seen with each record, and askedToPoll when another reconciler does.
func newHeadWatch(first state.Record, seen func(record state.Record, brief bool), askedToPoll func(), held func() bool) *headWatch {
	return &headWatch{record: first, seen: seen, asked: askedToPoll, held: held, changed: make(chan struct{}, 1)}
}

// latest may lag behind the holder's own writes. A record that was deleted keeps its ResourceVersion.
func (h *headWatch) latest() state.Record {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.record
}

func (h *headWatch) follow(ctx context.Context, client *kube.Client, failed context.CancelCauseFunc) {
	client.Follow(ctx, kube.Selection{
		Resource: corev1.SchemeGroupVersion.WithResource("configmaps"), Namespace: contract.Namespace, Fields: "metadata.name=" + contract.StateName,
	}, onlyForwards(h.show, failed), failed)
}

var errRestored = errors.New("its stored state has gone back to an earlier version, as after a restore of etcd")

// onlyForwards fails at a version that is older than the last. A store would take that for the echo of a write of its own.
func onlyForwards(show kube.Single, failed func(error)) kube.Single {
	var last string
	return func(object *unstructured.Unstructured) {
		if object != nil {
			if order, err := resourceversion.CompareResourceVersion(object.GetResourceVersion(), last); err == nil && order < 0 {
				failed(errRestored)
			}
			last = object.GetResourceVersion()
		}
		show(object)
	}
}

// show takes in the head's ConfigMap, or nil. It keeps none of it, as that grows with the fleet and the Apps.
func (h *headWatch) show(object *unstructured.Unstructured) {
	record := state.Record{ResourceVersion: h.latest().ResourceVersion}
	read, held := state.RecordOf, h.held()
	if held {
		read = state.BriefRecordOf
	}
	var stored corev1.ConfigMap
	if object != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored) == nil {
		record = read(&stored)
	}
	if record.PollRequest != "" && record.PollRequest != h.latest().PollRequest {
		h.asked()
	}
	h.mu.Lock()
	h.record = record
	h.mu.Unlock()
	h.seen(record, held)
	signal(h.changed)
}
