package reconcile

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/release"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// lastSaveTimeout is how long a holder that is leaving waits for its last save.
const lastSaveTimeout = 2 * time.Second

// hold syncs the cluster for as long as its Lease is held. leaseRefusal is set when that is the fallback lock.
func (w *worker) hold(ctx context.Context, client *kube.Client, head *headWatch, leaseRefusal error) error {
	config := w.config()
	lockout := decide.Lockout{Changed: config.Began}
	if leaseRefusal != nil {
		lockout.Lease = phrase.Shorten(leaseRefusal.Error(), state.LongestDetail)
		w.log.Warn("took the fallback lock", "error", leaseRefusal)
	} else {
		w.log.Info("took the Lease")
	}
	w.shared.update(w.Name, func(s *ClusterStatus) { s.Held, s.holder = true, "" })
	defer w.shared.update(w.Name, func(s *ClusterStatus) { s.Held = false })

	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()
	var confirmedSince time.Time
	if w.mode == decide.Forever || w.Source.Remote() {
		confirmedSince = config.Began
		signal(w.polls)
	}
	in, issuer := newInbox(), newIssuer(w, client)
	losses := state.NewLosses(func() { signal(in.wake) })
	charts := release.NewCluster(client, w.fleet)
	helpers.Go(func() { w.propose(ctx, confirmedSince, in, &capabilityCheck{cluster: charts}) })
	if w.mode == decide.Forever {
		helpers.Go(func() { issuer.run(ctx) })
		helpers.Go(func() { losses.Follow(ctx, client) })
	}

	for {
		// A reconciler that ends leaves all its Leases to another at once.
		w.pacer.wait(ctx, nil)
		loaded, writer, err := w.load(ctx, client, lockout)
		if err != nil {
			return err
		}
		s := &clusterSync{
			state: decide.Start(config, loaded, w.announcer), writer: writer, inbox: in, shared: w.shared, pacer: w.pacer, observer: w.Observer, log: w.log,
			cluster: &liveCluster{config: config, client: client, issuer: issuer, share: &w.share, observer: w.Observer, log: w.log},
			watched: func() (state.Record, []state.Loss) { return head.latest(), losses.Take() }, headChanged: head.changed,
			tasks: newTasks(charts, in.wake),
		}
		if err := w.finish(ctx, client, s, s.run(ctx)); !needsReload(err) {
			return err
		}
		kube.Pause(ctx, 100*time.Millisecond)
	}
}

func (w *worker) config() decide.Config {
	view, _ := w.shared.view()
	return decide.Config{
		Fleet: w.fleet, Cluster: w.Name, Identity: w.identity, Began: time.Now(), Source: w.source(),
		Mode: w.mode, SkipWaves: w.Choice.SkipWaves, LastWave: view.membership.lastWave, Apps: w.Choice.Apps, HealthTimeout: w.Timeout,
	}
}

// needsReload is true of an error which shows that the stored state is not as it was loaded.
func needsReload(err error) bool {
	return errors.Is(err, errStateReplaced) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.IsNotFound(err) && !kube.NamespaceMissing(err)
}

// load reads the cluster's state, or takes it from memory if the cluster has lost some of it.
func (w *worker) load(ctx context.Context, client *kube.Client, lockout decide.Lockout) (decide.Loaded, *stateWriter, error) {
	store, record, inventory, err := state.Load(ctx, client)
	if err != nil {
		return decide.Loaded{}, nil, fmt.Errorf("read the stored state: %w", err)
	}
	if err := w.admit(w.member, record); err != nil {
		return decide.Loaded{}, nil, err
	}
	loaded := decide.Loaded{
		Stored: decide.Stored{Head: record.Head, Inventory: inventory, Roster: store.Roster(), Salt: store.Salt()},
		Damage: record.Err, Outline: store.Outline(), Destroyed: record.Destroyed, LeaseRequested: record.Successor != "",
	}
	lockout.State = record.Refusal
	writer := &stateWriter{store: store, log: w.log, lockout: lockout, retry: saveBackoff(), established: record.Exists, objectsUnsaved: record.Refusal != ""}

	memory, destroyed := w.memory.Load(), !record.Exists || record.Err != nil
	switch {
	case record.Exists && record.Owner != state.Owner(w.fleet, w.Name):
		w.log.Warn("adopting the cluster; what it held stays, and is not pruned", "from", record.Owner)
		store.Disown()
		loaded = decide.Loaded{Stored: decide.Stored{Salt: store.Salt()}, Damage: record.Err}
		writer.established, writer.lockout.State = false, ""
	case memory != nil && (destroyed || loaded.Outline != nil && memory.Head.Revision == record.Revision):
		store.SetSalt(memory.Salt)
		loaded.Stored, loaded.Damage, loaded.Outline, loaded.Destroyed = *memory, nil, nil, loaded.Destroyed || destroyed
		writer.established, writer.objectsUnsaved = true, true
	}
	return loaded, writer, nil
}

// finish follows a sync that has stopped for some reason, and returns that unless all is well.
func (w *worker) finish(ctx context.Context, client *kube.Client, s *clusterSync, reason error) error {
	remembers := s.writer.established && s.state.Intact()
	if ctx.Err() != nil || errors.Is(reason, errDone) || errors.Is(reason, errToShare) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
		defer cancel()
		evicted := remembers && s.writer.lockout.State == "" && w.isEvicted(ctx, client)
		if err := s.writer.saveLast(ctx, &s.state, evicted); err != nil {
			w.log.Debug("the last status was not stored", "error", err)
		}
	}
	w.announcer = s.state.Announcer
	w.memory.Store(nil)
	if stored := s.state.Stored; remembers {
		w.memory.Store(&stored)
	}
	if errors.Is(reason, errDone) {
		return nil
	}
	return reason
}

// isEvicted reports whether this process runs in Exclave's namespace while that
// is being deleted. Its pod goes before the state does, and its memory with it.
func (w *worker) isEvicted(ctx context.Context, client *kube.Client) bool {
	if w.Dialer.InCluster != w.Name {
		return false
	}
	namespace, err := client.CoreV1().Namespaces().Get(ctx, contract.Namespace, metav1.GetOptions{})
	return err == nil && namespace.DeletionTimestamp != nil
}
