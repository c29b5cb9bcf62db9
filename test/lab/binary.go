package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/exclave-dev/exclave/test/lab/filelock"
	"github.com/exclave-dev/exclave/test/must"
)

// Root returns the root of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	return filepath.Dir(strings.TrimSpace(Run(t, exec.Command("go", "env", "GOMOD")).OK(t)))
}

// Binary builds exclave, unless the last build is up to date, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	return binaryOf(t, static)
}

// Build is Binary for a program, given the root of the checkout.
func Build(ctx context.Context, root string) (string, error) { return static.build(ctx, root) }

// flavour is a way to build exclave.
type flavour struct{ file, cgo, flag string }

var (
	static = flavour{"exclave", "0", "-ldflags=-s -w"}
	// racing needs the C library, so it cannot run in a pod.
	racing = flavour{"exclave-race", "1", "-race"}
)

// likeTheTest has the race detector if the test has.
func likeTheTest() flavour {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return racing
	}
	return static
}

// built saves asking Go again, which takes a second or two even when it has nothing to do.
var built = struct {
	sync.Mutex
	paths map[flavour]string
}{paths: map[flavour]string{}}

func binaryOf(t testing.TB, f flavour) string {
	t.Helper()
	refuseInUnitTests(t)
	built.Lock()
	defer built.Unlock()
	if built.paths[f] == "" {
		path, err := f.build(t.Context(), Root(t))
		must.Succeed(t, err)
		built.paths[f] = path
	}
	return built.paths[f]
}

func (f flavour) build(ctx context.Context, root string) (string, error) {
	dir := filepath.Join(root, "bin", "lab")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := filelock.Acquire(ctx, filepath.Join(dir, "lock"))
	if err != nil {
		return "", err
	}
	defer lock.Close()
	path := filepath.Join(dir, f.file)
	cmd := exec.CommandContext(ctx, "go", "build", f.flag, "-o", path, "./cmd/exclave")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED="+f.cgo)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building exclave: %w\n%s", err, out)
	}
	return path, nil
}
