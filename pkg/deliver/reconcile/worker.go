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
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/lease"
)

// worker serves one cluster, in sessions. A session lasts as long as the
// cluster answers, and takes its Lease at most once.
type worker struct {
	*Reconciler
	member
	log       *slog.Logger
	announcer decide.Announcer
	// sawCutOff is when the holder was first seen to be cut off from Git.
	sawCutOff time.Time
	// memory is the state as this process last held it. It outlasts the Lease, because deleting Exclave's namespace takes
	// that and the stored state together. It is nil once another may have served the cluster, or the cluster may have been replaced.
	memory atomic.Pointer[decide.Stored]
}

func (r *Reconciler) newWorker(m member) *worker {
	return &worker{Reconciler: r, member: m, log: r.Log.With("cluster", m.Name), announcer: decide.Announcer{Cluster: m.Name}}
}

func (w *worker) run(ctx context.Context) {
	defer w.shared.remove(w.Name)
	first := backoff(250*time.Millisecond, w.LeaseDuration)
	retry := first
	w.pacer.waitForFirstDial(ctx)
	for {
		began := time.Now()
		err := w.session(ctx)
		if time.Since(began) > w.LeaseDuration+connectTimeout {
			retry = first
		}
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errYielded):
			w.log.Info(err.Error())
			kube.Pause(ctx, w.LeaseDuration)
		case errors.Is(err, lease.ErrLost):
			// The next session finds out whether that is the cluster's fault.
			w.log.Warn(err.Error())
		case kube.NamespaceMissing(err):
			w.log.Warn("the namespace " + contract.Namespace + " was deleted; making it again")
		default:
			w.failed(err)
		}
		kube.Pause(ctx, retry.Step())
		w.pacer.waitToRedial(ctx)
	}
}

func (w *worker) failed(err error) {
	status, revision := statusOfError(err), ""
	w.shared.update(w.Name, func(s *ClusterStatus) { s.Status, revision = status, s.Revision })
	view, _ := w.shared.view()
	if view.revision != nil {
		revision = view.revision.name
	}
	if of := w.declared(view); !w.readOnly && (of == nil || of.State != fleet.Lost) {
		w.announce(w.announcer.Status(revision, status))
	}
}

func (w *worker) announce(events []notify.Event) {
	for _, event := range events {
		w.Observer.Event(event)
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
	client, record, err := w.connect(ctx, w.Address)
	if err != nil {
		w.memory.Store(nil)
		return err
	}
	defer client.Close()
	if err := w.admit(w.member, record); err != nil {
		return err
	}
	w.see(record, false)
	w.announce(w.announcer.Recovered(record.Head))

	var following sync.WaitGroup
	defer following.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	w.shared.update(w.Name, func(s *ClusterStatus) { s.session = &Connection{Client: client, address: w.Address, lent: ctx} })
	defer w.shared.update(w.Name, func(s *ClusterStatus) { s.session = nil })
	head := newHeadWatch(record, w.see, func() { signal(w.polls) }, func() bool { return w.shared.status(w.Name).Held })
	if w.mode == decide.Forever {
		following.Go(func() { w.forwardPolls(ctx, client) })
		following.Go(func() { head.follow(ctx, client, end) })
		following.Go(func() { w.followSuspension(ctx, client) })
	} else if w.readOnly {
		view, _ := w.shared.view()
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
		Identity: w.identity, Duration: w.LeaseDuration, Impatient: w.mode != decide.Forever,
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

// see shares a record, unless this worker is the one that writes it.
func (w *worker) see(record state.Record, brief bool) {
	w.shared.update(w.Name, func(s *ClusterStatus) {
		if !s.Held && !brief {
			progress := decide.ProgressOf(record.Head)
			progress.Status, progress.Review, progress.Final = statusOfRecord(record), s.Review, s.Final
			s.Progress = progress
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
		view, changed := w.shared.view()
		seen := w.shared.nextUpdate(w.Name)
		of := w.declared(view)
		if !w.readOnly && (head.latest().Exists || w.memory.Load() != nil || of != nil && !of.Suspend) {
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
