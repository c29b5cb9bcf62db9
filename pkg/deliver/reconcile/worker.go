package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/lease"
)

// errYielded ends the term of a holder that another has asked for the Lease.
var errYielded = errors.New("gave way to a reconciler")

// worker serves one cluster, in sessions. A session lasts as long as the
// cluster answers, and holds at most one term of its Lease.
type worker struct {
	*Reconciler
	member
	log       *slog.Logger
	announcer announcer
	// sawCutOff is when the holder was first seen to be cut off from Git.
	sawCutOff time.Time
	// memory is nil once another may have served the cluster, or the cluster may have been replaced.
	memory atomic.Pointer[memory]
}

func (r *Reconciler) newWorker(m member) *worker {
	return &worker{Reconciler: r, member: m, log: r.Log.With("cluster", m.Name), announcer: announcer{cluster: m.Name, send: r.Observer.Event}}
}

func (w *worker) run(ctx context.Context) {
	const quickest = 250 * time.Millisecond
	defer w.board.remove(w.Name)
	delay := quickest
	for {
		began := time.Now()
		err := w.session(ctx)
		if time.Since(began) > w.LeaseDuration+contactTimeout {
			delay = quickest
		}
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errYielded):
			w.log.Info(err.Error())
			pause(ctx, w.LeaseDuration)
		case errors.Is(err, lease.ErrLost):
			// The next session finds out whether that is the cluster's fault.
			w.log.Warn(err.Error())
		case kube.NamespaceMissing(err):
			w.log.Warn("the namespace " + contract.Namespace + " was deleted; making it again")
		default:
			w.failed(err)
		}
		pause(ctx, delay)
		delay = min(2*delay, w.LeaseDuration)
	}
}

func (w *worker) failed(err error) {
	status, revision := statusOfError(err), ""
	w.board.post(w.Name, func(s *Standing) { s.Status, revision = status, s.Revision })
	view, _ := w.board.look()
	if view.revision != nil {
		revision = view.revision.name
	}
	if of := w.declared(view); !w.onlooker && (of == nil || of.State != fleet.Lost) {
		w.announcer.status(revision, status)
	}
}

// declared returns the cluster as the last good revision has it, or nil.
func (w *worker) declared(v view) *fleet.Cluster {
	if v.revision == nil || v.revision.fleet.Name != w.fleet {
		return nil
	}
	return v.revision.fleet.Cluster(w.Name)
}

func (w *worker) session(ctx context.Context) error {
	client, record, err := w.contact(ctx, w.Address)
	if err != nil {
		w.memory.Store(nil)
		return err
	}
	defer client.Close()
	if err := w.admit(w.member, record); err != nil {
		return err
	}
	w.see(record)
	w.announcer.recovered(record.Head)

	var following sync.WaitGroup
	defer following.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	head := newHeadWatch(record, w.see, func() { signal(w.polls) })
	if w.once == nil {
		following.Go(func() { w.passOnPolls(ctx, client) })
		following.Go(func() { head.follow(ctx, client, end) })
		following.Go(func() { w.followSuspension(ctx, client) })
	} else if w.onlooker {
		view, _ := w.board.look()
		// An error is in the review, and in the status of the clusters that wait.
		_ = w.reviewSuspension(ctx, client, view)
		return nil
	}
	if err := w.awaitWork(ctx, head); err != nil {
		return err
	}
	if err := w.awaitOldNamespace(ctx, client, record); err != nil {
		return err
	}
	if err := ensureNamespace(ctx, client, record); err != nil {
		return err
	}
	options := lease.Options{
		Identity: w.identity, Duration: w.LeaseDuration, Impatient: w.once != nil,
		Standby: func(holder string) { w.standBy(ctx, client, head.latest(), holder) },
	}
	established := func() bool { return head.latest().Exists || w.memory.Load() != nil }
	return lease.HoldOrFallBack(ctx, client, options, established, func(ctx context.Context, allowed func() error, refusal error) error {
		fenced, err := client.Fenced(allowed)
		if err != nil {
			return err
		}
		return w.hold(ctx, fenced, head, refusal)
	})
}

// see posts a record on the board, unless this worker is the one that writes it.
func (w *worker) see(record state.Record) {
	w.board.post(w.Name, func(s *Standing) {
		if !s.Held {
			s.Revision, s.Status, s.unready = record.Revision, statusOfRecord(record), record.Unreadiness().Reason
		}
	})
}

func statusOfRecord(record state.Record) state.Status {
	switch {
	case !record.Exists:
		return state.Status{Reason: state.NotApplied, Message: "nothing has been applied to it"}
	case record.Err != nil:
		return statusOfError(record.Err)
	}
	return record.Status
}

// awaitWork keeps a worker from touching a cluster for which it has nothing to write.
func (w *worker) awaitWork(ctx context.Context, head *headWatch) error {
	for ctx.Err() == nil {
		view, changed := w.board.look()
		_, seen := w.board.follow(w.Name)
		of := w.declared(view)
		if !w.onlooker && (head.latest().Exists || w.memory.Load() != nil || of != nil && !of.Suspend) {
			return nil
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-seen:
		}
	}
	return context.Cause(ctx)
}

func ensureNamespace(ctx context.Context, client *kube.Client, record state.Record) error {
	if record.Exists {
		return nil
	}
	_, err := client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: contract.Namespace}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create the namespace %s: %w", contract.Namespace, err)
	}
	return nil
}
