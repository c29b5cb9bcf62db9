package status

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
)

const (
	// retryInterval is the time between tries of a cluster that does not answer.
	retryInterval = time.Second
	// redialInterval is how often its credentials and endpoints are looked up again meanwhile, which costs more.
	redialInterval = 15 * time.Second
	// borrowWithin is how long a follower waits for a worker's connection, before it makes its own.
	borrowWithin = 3 * time.Second
)

// follower keeps one cluster's news current, in sessions.
type follower struct {
	*Live
	target
	// own is its own client, if it has one, and dialled is when that was made.
	own     *kube.Client
	dialled time.Time
}

func (l *Live) follow(ctx context.Context, t target) {
	f := &follower{Live: l, target: t}
	defer f.hangUp()
	for ctx.Err() == nil {
		kube.Pause(ctx, wait.Jitter(f.runSession(ctx), 0.3))
	}
}

// runSession follows the cluster for as long as it answers, and returns how long to wait before the next try.
func (f *follower) runSession(ctx context.Context) time.Duration {
	var client *kube.Client
	if borrowed := f.borrow(ctx); borrowed != nil {
		f.hangUp()
		var end context.CancelFunc
		ctx, end = context.WithCancel(ctx)
		defer end()
		defer context.AfterFunc(borrowed.Lent(), end)()
		client = borrowed.Client
	} else {
		if err := f.dial(ctx); err != nil {
			f.tell(f.Name, func(n *news) { n.lose(err, f.dialled) })
			return redialInterval
		}
		defer f.own.Close()
		client = f.own
	}
	s := newSession(ctx, f, client)
	err := s.run()
	if ctx.Err() != nil {
		return 0
	}
	f.tell(f.Name, func(n *news) { n.lose(err, s.lastHeard()) })
	if reconcile.StatusOf(state.Record{}, err).Reason != state.Unreachable {
		// It answers, with a refusal that somebody must mend.
		return 5 * retryInterval
	}
	return retryInterval
}

func (f *follower) borrow(ctx context.Context) *reconcile.Connection {
	if !f.shares {
		return nil
	}
	return f.reconciler.Borrow(ctx, f.Address, borrowWithin)
}

func (f *follower) dial(ctx context.Context) (err error) {
	if f.own != nil && time.Since(f.dialled) < redialInterval {
		return nil
	}
	f.hangUp()
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	f.dialled = time.Now()
	f.own, err = f.reconciler.Dialer.Dial(ctx, f.Address)
	return err
}

func (f *follower) hangUp() {
	if f.own != nil {
		f.own.Close()
		f.own = nil
	}
}

// learn makes news of a record that lacks its Apps, unless it is the fallback record.
func (f *follower) learn(s *session, stored *corev1.ConfigMap, record state.Record) {
	known := f.newsFrom(f.Name)
	unchanged := record.Refusal == "" && known.session == s && known.version == record.ResourceVersion && known.reading.head.Status.Message == record.Status.Message
	if unchanged {
		return
	}
	f.decoding <- struct{}{}
	defer func() { <-f.decoding }()
	inventory := state.InventoryDigest(stored)
	if record.Refusal == "" {
		status := record.Status
		record = state.RecordOf(stored)
		record.Status = status
	} else {
		inventory = sha256.Sum256(fmt.Append(inventory[:], s.read.fallback))
	}
	read, history := readingOf(record), historiesOf(record.Head)
	read.head.Apps, read.head.History, read.head.HealthTimers = nil, nil, nil
	source, _ := f.reconciler.SourceView()
	if source.Fleet != nil {
		// A snapshot shares this list, unless Git has more to add.
		declare(read.apps, source.Fleet.AppsIn(f.Name))
	}
	f.tell(f.Name, func(n *news) {
		read.holder, read.missing = n.reading.holder, n.reading.missing
		n.reading, n.history, n.inventory, n.version, n.session = read, history, inventory, record.ResourceVersion, s
	})
	// A cluster that speaks of something new may have seen a commit first.
	was := known.reading.head
	if !known.reading.loading && (was.Judged != record.Judged && record.Judged != source.Revision || (was.Status.Behind == "") != (record.Status.Behind == "")) {
		f.pollSoon()
	}
}
