package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// recorder stands in for a cluster, its store and the observer. It notes what the loop asks of them.
type recorder struct {
	changed chan struct{}

	mu    sync.Mutex
	calls []string
	// hangs makes a pass last until it is interrupted.
	hangs   bool
	refusal error
	news    state.News
}

func (r *recorder) note(call string) {
	r.set(func() { r.calls = append(r.calls, call) })
}

func (r *recorder) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// take waits until the loop is idle, and returns its calls since the last time.
func (r *recorder) take() (calls string) {
	synctest.Wait()
	r.set(func() { calls, r.calls = strings.Join(slices.Compact(r.calls), " "), nil })
	return calls
}

func (r *recorder) Screen(_ context.Context, action decide.Screen) decide.Screened {
	return decide.Screened{Objects: action.Next}
}

func (r *recorder) Converge(_, pass context.Context, _ decide.Converge, _ func(context.Context, object.Hashes) error) decide.Converged {
	r.note("converge")
	var hangs bool
	r.set(func() { hangs, r.hangs = r.hangs, false })
	if hangs {
		<-pass.Done()
	}
	return decide.Converged{Interrupted: hangs}
}

func (r *recorder) write(call string) (refusal error) {
	r.note(call)
	r.set(func() { refusal = r.refusal })
	return refusal
}

func (r *recorder) Save(_ context.Context, head state.Head, _ object.Inventory) error {
	return r.write("save:" + head.Revision)
}

func (r *recorder) SaveHead(_ context.Context, head state.Head, _ object.Inventory) error {
	return r.write("head:" + string(head.Status.Reason))
}

func (r *recorder) SaveFallback(context.Context, state.Head, object.Inventory, string) error {
	r.note("fallback")
	return nil
}

func (r *recorder) Notice(state.Record) (news state.News) {
	r.set(func() { news = r.news })
	return news
}

func (*recorder) Pause()                      {}
func (r *recorder) Changed() <-chan struct{}  { return r.changed }
func (*recorder) Sweep(context.Context) error { return nil }
func (*recorder) Distrust([]state.Loss) bool  { return false }
func (*recorder) Restore(state.PackedRoster)  {}

type silent struct{}

func (silent) Event(notify.Event)             {}
func (silent) Changed(string, []apply.Change) {}
func (silent) Progress(_, _ string)           {}

// running is the loop of the cluster "b", which is in the wave after "a".
type running struct {
	*recorder
	*clusterSync
	t       *testing.T
	stopped chan error
}

func runLoop(t *testing.T, test func(running)) {
	synctest.Test(t, func(t *testing.T) {
		r, log := &recorder{changed: make(chan struct{}, 1)}, slog.New(slog.DiscardHandler)
		s := &clusterSync{
			pacer:   newPacer(),
			state:   decide.Start(decide.Config{Fleet: "fleet", Cluster: "b", Began: time.Now()}, decide.Loaded{}, decide.Announcer{}),
			cluster: r, writer: &stateWriter{store: r, log: log, retry: saveBackoff(), established: true},
			inbox: newInbox(), tasks: newTasks(nil, nil), shared: newSharedState(), observer: silent{}, log: log,
			watched: func() (state.Record, []state.Loss) { return state.Record{}, nil },
		}
		stopped := make(chan error, 1)
		go func() { stopped <- s.run(t.Context()) }()
		synctest.Wait()
		test(running{r, s, t, stopped})
	})
}

func (r running) propose(revision string) {
	f := &fleet.Fleet{Clusters: []fleet.Cluster{{Meta: fleet.Meta{Name: "a"}, State: fleet.Active}, {Meta: fleet.Meta{Name: "b"}, State: fleet.Active, Wave: 1}}}
	r.inbox.put(&decide.Proposal{Revision: revision, Fleet: f, Cluster: &f.Clusters[1], Built: true})
}

func (r running) passFirstWave(revision string) {
	r.shared.update("a", func(s *ClusterStatus) { s.Revision, s.Status.Reason = revision, state.Ready })
}

func (r running) expect(want string) {
	r.t.Helper()
	if got := r.take(); got != want {
		r.t.Fatalf("the loop did %q, want %q", got, want)
	}
}

func TestTheLoopWakesForEachKindOfNewsAndNothingElse(t *testing.T) {
	runLoop(t, func(r running) {
		r.propose("r1")
		r.expect("head:Waiting")
		r.passFirstWave("r1")
		r.expect("save:r1 converge head:Ready")
		time.Sleep(time.Hour)
		r.expect("")
		signal(r.changed)
		r.expect("converge")
		r.set(func() { r.news = state.Replaced })
		signal(r.changed)
		if err := <-r.stopped; !needsReload(err) {
			t.Errorf("it stopped with %v", err)
		}
	})
}

func TestANewProposalInterruptsAPass(t *testing.T) {
	runLoop(t, func(r running) {
		r.set(func() { r.hangs = true })
		r.passFirstWave("r1")
		r.propose("r1")
		r.expect("save:r1 converge")
		r.passFirstWave("r2")
		r.propose("r2")
		// Its objects are the same, so only the head is stored.
		r.expect("head:Progressing converge head:Ready")
	})
}

func TestARefusedSaveGoesToTheFallbackUntilItIsAllowed(t *testing.T) {
	runLoop(t, func(r running) {
		r.set(func() { r.refusal = state.RefusedError{Err: errors.New("denied")} })
		r.passFirstWave("r1")
		r.propose("r1")
		r.expect("save:r1 fallback converge fallback")
		time.Sleep(time.Minute)
		if tries := strings.Count(r.take(), "save:r1"); tries < 5 || tries > 10 || r.shared.status("b").Status.Reason != state.Refused {
			t.Fatalf("it tried %d times in a minute, and is %+v", tries, r.shared.status("b").Status)
		}
		r.set(func() { r.refusal = nil })
		time.Sleep(20 * time.Second)
		if calls := r.take(); !strings.Contains(calls, "save:r1 converge head:Ready") {
			t.Fatalf("once it was allowed, it did %q", calls)
		}
	})
}
