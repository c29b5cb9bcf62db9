package reconcile_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

// starveBuilds stops each child of a reconciler as it appears, as a busy machine would.
func (s *scene) starveBuilds(reconciler *lab.Process) (end func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var starving sync.WaitGroup
	starving.Go(func() {
		for ticks := time.Tick(2 * time.Millisecond); ctx.Err() == nil; <-ticks {
			lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", reconciler.PID()))
			for _, list := range lists {
				children, _ := os.ReadFile(list)
				for child := range strings.FieldsSeq(string(children)) {
					// One that has not run its program yet would stop its parent too.
					if pid, err := strconv.Atoi(child); err == nil && !isFork(pid, reconciler.PID()) {
						_ = syscall.Kill(pid, syscall.SIGSTOP)
					}
				}
			}
		}
	})
	return func() { cancel(); starving.Wait() }
}

func isFork(pid, parent int) bool {
	own, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	parents, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", parent))
	return len(own) == 0 || string(own) == string(parents)
}

func timedOutBuildIsTriedAgain(s *scene) {
	first := s.commit(s.fleet(specs{"a": ""}))
	reconciler := s.reconcile("--build-timeout=2s")
	s.awaitReady(first, s.a)
	// The first needs only manifests to be built, and the second the fleet to be loaded.
	for _, files := range []gitserver.Files{{"a/one.yaml": s.configMap("one", "1")}, s.fleet(specs{"a": "wave: 1"})} {
		end := s.starveBuilds(reconciler)
		revision := s.commit(files)
		s.awaitState(s.a, "has timed out", func(state stored) bool {
			return strings.Contains(state.Status.Message+state.Status.Behind, "time limit")
		})
		end()
		s.awaitReady(revision, s.a)
	}
}
