package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/exclave-dev/exclave/test/must"
)

// These stand for answers that are no status code.
const (
	refuses = -iota - 1
	hangs
	losesItsAnswer
)

// flux is a receiver that drops an event whose token it has seen.
type flux struct {
	mu     sync.Mutex
	answer int
	events []eventv1.Event
}

func (f *flux) RoundTrip(r *http.Request) (*http.Response, error) {
	var event eventv1.Event
	if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
		return nil, err
	}
	f.mu.Lock()
	code := f.answer
	switch {
	case event.Reason == "Malformed":
		code = http.StatusBadRequest
	case code != http.StatusAccepted && code != losesItsAnswer:
	case slices.ContainsFunc(f.events, func(e eventv1.Event) bool { return cmp.Equal(e.Metadata, event.Metadata) }):
		code = http.StatusTooManyRequests
	default:
		f.events = append(f.events, event)
	}
	f.mu.Unlock()
	if code == hangs {
		<-r.Context().Done()
	}
	if code < 0 {
		return nil, errors.New("no answer")
	}
	return &http.Response{StatusCode: code, Header: http.Header{"Location": {"/login"}}, Body: http.NoBody}, nil
}

func (f *flux) answers(code int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.answer = code
}

// messages returns what has arrived once the notifier is idle.
func (f *flux) messages() (all []string) {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, event := range f.events {
		all = append(all, event.Message)
	}
	return all
}

// start runs a notifier in a test whose clock is synctest's.
func start(t *testing.T, answer int) (n *Notifier, receiver *flux, stop func()) {
	n, err := New("http://127.0.0.1/", slog.New(slog.DiscardHandler))
	must.Succeed(t, err)
	receiver = &flux{answer: answer}
	n.receiver.client.Transport = receiver
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { n.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return n, receiver, stop
}

func expect(t *testing.T, n *Notifier, receiver *flux, dropped int64, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, receiver.messages()); diff != "" || n.Dropped() != dropped {
		t.Errorf("%d were dropped, want %d\n%s", n.Dropped(), dropped, diff)
	}
}

func TestEventsOutlastAnOutage(t *testing.T) {
	for name, answer := range map[string]int{"refused": refuses, "hung": hangs, "answers lost": losesItsAnswer, "503": 503, "404": 404, "401": 401, "redirect": 302} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n, receiver, _ := start(t, answer)
				began := time.Now()
				for _, cluster := range []string{"b", "a", "c"} {
					n.Send(Event{Cluster: cluster, Message: cluster})
					time.Sleep(20 * time.Minute)
				}
				receiver.answers(http.StatusAccepted)
				time.Sleep(requestTimeout + slowestRetry)
				expect(t, n, receiver, 0, "b", "a", "c")
				if at := receiver.events[0].Timestamp; !at.Time.Equal(began) {
					t.Errorf("it happened at %s, and is stamped %s", began, at)
				}
			})
		})
	}
}

func TestARejectedEventIsCountedAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, receiver, _ := start(t, http.StatusAccepted)
		n.Send(Event{Reason: "Malformed"})
		n.Send(Event{Message: "next"})
		expect(t, n, receiver, 1, "next")
	})
}

func TestStoppingSendsWhatItCanAndCountsTheRest(t *testing.T) {
	for answer, want := range map[int][]string{http.StatusAccepted: {"x", "x", "x", "x"}, hangs: nil} {
		synctest.Test(t, func(t *testing.T) {
			n, receiver, stop := start(t, answer)
			for range 4 {
				n.Send(Event{Message: "x"})
			}
			began := time.Now()
			stop()
			expect(t, n, receiver, int64(4-len(want)), want...)
			if took := time.Since(began); took > shutdownGrace {
				t.Errorf("stopping took %s", took)
			}
		})
	}
}

func TestOneObjectDoesNotFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, receiver, _ := start(t, http.StatusAccepted)
		driftAndRepair := func(rounds int) {
			for range rounds {
				n.Send(Event{Cluster: "a", Reason: "DriftDetected", Message: "drift"})
				n.Send(Event{Cluster: "a", Reason: "DriftRepaired", Message: "repaired"})
				time.Sleep(time.Second)
			}
		}
		driftAndRepair(100)
		n.Send(Event{Cluster: "b", Reason: "DriftDetected", Message: "drift"})
		want := append(slices.Repeat([]string{"drift", "repaired"}, mostRepeats), "drift")
		expect(t, n, receiver, 0, want...)

		n.Send(Event{Cluster: "a", Reason: "DriftDetected", Message: "another object"})
		want = append(want, "drift (the last of 97 like it)", "repaired (the last of 97 like it)", "another object")
		expect(t, n, receiver, 0, want...)

		driftAndRepair(500)
		time.Sleep(repeatWindow)
		want = append(want, "drift (the last of 200 like it)", "repaired (the last of 200 like it)", "drift (the last of 300 like it)", "repaired (the last of 300 like it)")
		expect(t, n, receiver, 0, want...)
	})
}

func TestMessagesThatKeepChangingDoNotFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, receiver, _ := start(t, http.StatusAccepted)
		var want []string
		for i := range 100 {
			want = append(want, fmt.Sprint("value ", i))
			n.Send(Event{Cluster: "a", Reason: "DriftDetected", Message: want[i]})
		}
		time.Sleep(repeatWindow)
		expect(t, n, receiver, 79, append(want[:mostOfAReason], "value 99 (the last of 80 like it)")...)
	})
}

func TestTheLimiterKeepsOrderAndTheLastEvent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, now := limiter{}, time.Unix(0, 0)
		var due []*pending
		var last *pending
		reasons := rapid.SliceOfN(rapid.SampledFrom(strings.Fields("Ready Failed Drift")), 1, 200).Draw(t, "reasons")
		for _, reason := range reasons {
			now = now.Add(time.Duration(rapid.IntRange(1, 60).Draw(t, "gap")) * time.Second)
			last = &pending{Event: Event{Reason: reason, Message: reason}, at: now}
			more, _ := l.admit(last)
			due = append(due, more...)
		}
		due = append(due, l.release(now.Add(repeatWindow))...)
		told := 0
		for _, event := range due {
			told += 1 + event.merged
		}
		if ordered := slices.IsSortedFunc(due, func(a, b *pending) int { return a.at.Compare(b.at) }); !ordered || due[len(due)-1] != last || told != len(reasons) {
			t.Fatalf("in order: %t; %d of %d are accounted for", ordered, told, len(reasons))
		}
	})
}

func TestAFullQueueLosesTheOldestOfTheNoisiestCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, _, _ := start(t, hangs)
		n.Send(Event{Cluster: "noisy", Revision: "being sent"})
		n.Send(Event{Cluster: "quiet", Revision: "quiet"})
		for i := range queueLength + 1 {
			n.Send(Event{Cluster: "noisy", Revision: fmt.Sprint(i)})
		}
		synctest.Wait()
		events := n.queue.events
		got := []string{events[0].Revision, events[1].Revision, events[2].Revision, events[len(events)-1].Revision}
		if diff := cmp.Diff([]string{"being sent", "quiet", "3", fmt.Sprint(queueLength)}, got); diff != "" || n.Dropped() != 3 {
			t.Errorf("%d were dropped\n%s", n.Dropped(), diff)
		}
	})
}

func TestEachAppHasAnObjectOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, receiver, _ := start(t, http.StatusAccepted)
		for _, event := range []Event{{}, {Cluster: "a"}, {Cluster: "a-b"}, {Cluster: "a", App: "b-c"}, {Cluster: "a-b", App: "c"}} {
			n.Send(event)
		}
		synctest.Wait()
		var got []string
		for _, event := range receiver.events {
			got = append(got, event.InvolvedObject.Name+" "+event.Metadata["exclave.dev/app"])
		}
		if diff := cmp.Diff([]string{"exclave-fleet ", "exclave-a ", "exclave-a-b ", "exclave-a.b-c b-c", "exclave-a-b.c c"}, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAppsDoNotHoldEachOtherBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, receiver, _ := start(t, http.StatusAccepted)
		var want []string
		for i := range 2 * mostOfAReason {
			n.Send(Event{Cluster: "a", App: fmt.Sprint("app-", i), Reason: "Ready", Message: "Ready"})
			want = append(want, "Ready")
		}
		expect(t, n, receiver, 0, want...)
	})
}

func TestAFullQueueKeepsEachAppsLastEvent(t *testing.T) {
	const apps = 500
	for clusters, wantLost := range map[int]int{4: 0, 10: 0, 11: 1000, 21: 21*apps - 1} {
		var q queue
		lost := 0
		for i := range clusters * apps {
			for _, reason := range []string{"Progressing", "Ready"} {
				lost += q.push(&pending{Event: Event{Cluster: fmt.Sprint(i / apps), App: fmt.Sprint(i % apps), Reason: reason}})
			}
		}
		ready := 0
		for ; len(q.events) > 0; q.pop() {
			if q.events[0].Reason == "Ready" {
				ready++
			}
		}
		if ready != clusters*apps || lost != wantLost || len(q.newest) > 0 {
			t.Errorf("%d clusters: %d Apps are reported Ready, %d events are lost, and %d subjects are still counted", clusters, ready, lost, len(q.newest))
		}
	}
}

func TestAnAddressMustBeAURL(t *testing.T) {
	if _, err := New("notification-controller:80", slog.New(slog.DiscardHandler)); err == nil {
		t.Error("it was accepted")
	}
}
