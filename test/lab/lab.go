// Package lab gives tests real Kubernetes clusters.
//
// Start runs control planes on loopback, as an ordinary user. Up runs whole
// clusters, with kubelets and containers, as root. A lab leaves
// nothing behind, even when its test is killed.
//
// One test's labs run at a time on a machine, so share one between subtests, and never
// call Start or Up while another lab is up. The wait for the lock counts towards
// go test's -timeout. Pass -count=1: go test cannot see that exclave has changed.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/lab/filelock"
	"github.com/exclave-dev/exclave/test/lab/tools"
	"github.com/exclave-dev/exclave/test/must"
)

// Options describe a lab.
type Options struct {
	Clusters []Spec
	// NoBinary saves building exclave and its image, for a test that does not run it.
	NoBinary bool
	// ShortTimers gives a silent node 10 s instead of 50, and its pods 5 s more instead of 300.
	ShortTimers bool
	// QuickRestarts has kubelets start a container again after a second, however often it has crashed.
	QuickRestarts bool

	// Unrouted leaves whole clusters with no routes between their pod ranges.
	// SamePods does too, and gives them all one range.
	Unrouted, SamePods bool
	// KubectlImage loads that image into whole clusters.
	KubectlImage bool
	// Managed makes whole clusters behave like a cloud's, as lab.sh describes.
	Managed bool
}

// Spec describes one cluster. With only a name, Start makes a bare API server of it.
type Spec struct {
	Name string
	// Controllers and Scheduler add the controller manager and the scheduler to a control plane.
	Controllers, Scheduler bool
	// Proxied puts Cluster.Proxy between Exclave's kubeconfig and a control plane.
	Proxied bool
	// NoNode and NoScheduler leave those out of a whole cluster.
	NoNode, NoScheduler bool

	APIServerFlags, ControllerFlags []string
}

// Named returns the plainest specs with those names.
func Named(names ...string) []Spec {
	specs := make([]Spec, len(names))
	for i, name := range names {
		specs[i].Name = name
	}
	return specs
}

// Lab is a set of running clusters.
type Lab struct {
	// Dir holds each cluster's keys and logs.
	Dir string
	// Kubeconfig is Exclave's: it has a context for each cluster, by name, as ExclaveUser.
	Kubeconfig string
	// AdminKubeconfig has the same contexts, for the test's own calls, which are not audited.
	AdminKubeconfig string
	Clusters        []*Cluster
	// Etcd is the URL of the etcd that control planes share. Each keeps its keys under /NAME.
	Etcd string

	binary  string
	tools   *tools.Finder
	keeper  *keeper
	script  string  // lab.sh, for whole clusters
	network network // from which every cluster can be reached
	closers []func()
}

// Start runs control planes until the test ends.
func Start(t testing.TB, opts Options) *Lab {
	t.Helper()
	return StartSeveral(t, 1, opts)[0]
}

// StartSeveral starts n labs alike in one turn, for subtests that mostly wait and cannot share clusters.
func StartSeveral(t testing.TB, n int, opts Options) []*Lab {
	t.Helper()
	for _, name := range programsFor(opts.Clusters) {
		Tool(t, name)
	}
	var binary string
	if !opts.NoBinary {
		binary = binaryOf(t, likeTheTest())
	}
	Lock(t)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	labs := make([]*Lab, n)
	for i := range labs {
		l, err := Launch(ctx, opts, testLogger(t))
		must.Succeed(t, err)
		t.Cleanup(l.Close)
		l.binary, labs[i] = binary, l
	}
	return labs
}

// Lock keeps other labs from starting until the test ends. Start calls it.
func Lock(t testing.TB) {
	t.Helper()
	refuseInUnitTests(t)
	asked := time.Now()
	lock, err := filelock.Acquire(t.Context(), filepath.Join(os.TempDir(), "exclave-lab.lock"))
	must.Succeed(t, err)
	t.Cleanup(func() { _ = lock.Close() })
	if waited := time.Since(asked); waited > time.Second {
		t.Logf("waited %s for another lab to end", waited.Round(time.Second))
	}
}

// Cluster returns the cluster of that name.
func (l *Lab) Cluster(name string) *Cluster {
	for _, c := range l.Clusters {
		if c.Name == name {
			return c
		}
	}
	panic(fmt.Sprintf("the lab has no cluster named %q", name))
}

// Close ends the lab's processes and removes its files.
func (l *Lab) Close() {
	for _, closer := range l.closers {
		closer()
	}
	l.closers = nil
	l.keeper.close()
}

// Tool returns the path of a program such as kubectl, cue or kustomize, or skips the test.
func Tool(t testing.TB, name string) string {
	t.Helper()
	finder, err := tools.New(testLogger(t))
	must.Succeed(t, err)
	path, err := finder.Find(t.Context(), name)
	if err != nil {
		Missing(t, err.Error())
	}
	return path
}

// Missing skips a test for want of something, or fails it when CI=true.
func Missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Together runs subtests side by side, and returns when all have ended.
// t.Parallel would run only one for each core, though they mostly wait.
func Together(t *testing.T, subtests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, subtest := range subtests {
		running.Go(func() { t.Run(name, subtest) })
	}
	running.Wait()
}

// Eventually fails the test unless check returns nil within Patience.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	Within(t, Patience(t), what, check)
}

// Patience is two minutes. $EXCLAVE_LAB_PATIENCE, such as 20s, shortens it for a test that is expected to fail.
func Patience(t testing.TB) time.Duration {
	t.Helper()
	limit, err := time.ParseDuration(cmp.Or(os.Getenv("EXCLAVE_LAB_PATIENCE"), "2m"))
	must.Succeed(t, err)
	return limit
}

// Within is Eventually with a limit of its own.
func Within(t testing.TB, limit time.Duration, what string, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	if err := Poll(ctx, check); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

// Poll calls check, less and less often, until it returns nil or ctx ends.
func Poll(ctx context.Context, check func() error) error {
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 400*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, context.Cause(ctx))
		case <-time.After(pause):
		}
	}
}

func testLogger(t testing.TB) *slog.Logger { return slog.New(slog.NewTextHandler(t.Output(), nil)) }
