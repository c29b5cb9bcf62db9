package lab

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/must"
)

// KeepLogs leaves in a folder, as the test ends, the log of every container that a namespace
// of a whole cluster has had. A kubelet deletes a log with its pod, so each is held open.
func (c *Cluster) KeepLogs(t testing.TB, namespace, dir string) {
	t.Helper()
	pid, err := os.ReadFile(filepath.Join(c.dir, "pid"))
	must.Succeed(t, err)
	pattern := filepath.Join("/proc", strings.TrimSpace(string(pid)), "root/var/log/pods", namespace+"_*", "*", "*.log")
	logs := map[string]*os.File{}
	var opening sync.WaitGroup
	opening.Go(func() {
		for pace := time.Tick(500 * time.Millisecond); t.Context().Err() == nil; <-pace {
			paths, _ := filepath.Glob(pattern)
			for _, path := range paths {
				if logs[path] != nil {
					continue
				}
				if log, err := os.Open(path); err == nil {
					logs[path] = log
				}
			}
		}
	})
	t.Cleanup(func() {
		opening.Wait()
		for path, log := range logs {
			_, name, _ := strings.Cut(path, namespace+"_")
			text, err := io.ReadAll(log)
			must.Succeed(t, err)
			must.Succeed(t, log.Close())
			must.Succeed(t, os.WriteFile(filepath.Join(dir, c.Name+"-"+strings.ReplaceAll(name, "/", "-")), text, 0o644))
		}
	})
}
