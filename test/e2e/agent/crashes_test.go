package agent_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

var (
	crashJobs = flag.Int("jobs", 30, "how many Jobs run while the agent is being killed")
	crashSeed = flag.Uint64("seed", 1, "picks the moments at which it is killed")
)

func (w *world) crashes(t *testing.T) {
	var mu sync.Mutex
	starts := map[string]int{}
	recorder := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		starts[r.URL.RawQuery]++
	}))
	must.Succeed(t, recorder.Listener.Close())
	var err error
	recorder.Listener, err = w.Listen("tcp", lab.Gateway+":0")
	must.Succeed(t, err)
	recorder.Start()
	defer recorder.Close()

	start := func() *lab.Process {
		return w.StartExclave(t, "agent", w.dir, "--peering", "crashing", "--address", lab.Gateway)
	}
	agent, kills := start(), 0
	Await(t, w.west, "", "exclave-east", NodeReady)
	random := rand.New(rand.NewPCG(*crashSeed, 0))
	// The agent dies just after a pod changes in the host, which is when it has work in hand.
	killUntil := func(what string, done func() error) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		changes, err := w.east.Clientset.CoreV1().Pods("batch").Watch(ctx, metav1.ListOptions{})
		must.Succeed(t, err)
		defer changes.Stop()
		check := time.NewTicker(500 * time.Millisecond)
		defer check.Stop()
		for countdown := 1; ; {
			select {
			case <-check.C:
				if err := done(); err == nil {
					return
				} else if ctx.Err() != nil {
					t.Fatalf("waiting for %s: %v", what, err)
				}
			case <-changes.ResultChan():
				if countdown--; countdown == 0 && ctx.Err() == nil {
					time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
					agent.Kill()
					agent, kills, countdown = start(), kills+1, 1+random.IntN(12)
				}
			}
		}
	}

	const wave = 10
	Create(t, w.west, "{apiVersion: v1, kind: Secret, metadata: {namespace: batch, name: recorder}, stringData: {URL: '"+recorder.URL+"'}}")
	for first := 0; first < *crashJobs; first += wave {
		var jobs strings.Builder
		for i := first; i < min(first+wave, *crashJobs); i++ {
			script := fmt.Sprintf("wget -qO- $URL/?job-%d; sleep %d", i, i%3)
			jobs.WriteString(job("batch", fmt.Sprint("job-", i), "containers: ["+container("main", script, "envFrom: [{secretRef: {name: recorder}}]")+"]"))
		}
		agent.Kill()
		Create(t, w.west, jobs.String())
		agent = start()
		killUntil("the Jobs", func() error {
			list, err := w.west.Clientset.BatchV1().Jobs("batch").List(t.Context(), metav1.ListOptions{})
			must.Succeed(t, err)
			for _, job := range list.Items {
				if job.Status.Failed > 0 {
					t.Fatalf("%s failed: %+v", job.Name, Pods(t, w.west, "batch", "job-name="+job.Name))
				} else if err := succeeded(&job); err != nil {
					return fmt.Errorf("%s: %w", job.Name, err)
				}
			}
			return nil
		})
		w.west.Kubectl(t, "-n", "batch", "delete", "jobs", "--all", "--wait=false").OK(t)
		killUntil("their pods to go", func() error {
			left := len(Pods(t, w.west, "batch", "")) + len(Pods(t, w.east, "batch", ""))
			return Want(left == 0, "%d are left", left)
		})
	}
	awaitNothingLeft(t, w.east, "batch")

	mu.Lock()
	defer mu.Unlock()
	for i := range *crashJobs {
		if n := starts[fmt.Sprint("job-", i)]; n != 1 {
			t.Errorf("job-%d started %d times", i, n)
		}
	}
	t.Logf("%d Jobs, %d kills, seed %d", *crashJobs, kills, *crashSeed)
	if kills < *crashJobs/wave {
		t.Errorf("the agent was killed only %d times", kills)
	}
}
