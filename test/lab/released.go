package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/exclave-dev/exclave/test/must"
)

// ReleasedCommit is the last release, from which users upgrade.
const ReleasedCommit = "aa7ad5a"

// Released builds exclave as it was at a commit of this repository, once, and returns its path.
func Released(t testing.TB, commit string) string {
	t.Helper()
	root := Root(t)
	path := filepath.Join(root, "bin", "lab", "exclave-"+commit)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	source, archive := t.TempDir(), filepath.Join(t.TempDir(), "source.tar")
	if err := Run(t, exec.Command("git", "-C", root, "archive", "--output="+archive, commit)).Err(); err != nil {
		Missing(t, "the test needs the repository's history: "+err.Error())
	}
	Run(t, exec.Command("tar", "-C", source, "-xf", archive)).OK(t)
	built, err := static.build(t.Context(), source)
	must.Succeed(t, err)
	must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Run(t, exec.Command("cp", built, path+".new")).OK(t)
	must.Succeed(t, os.Rename(path+".new", path))
	return path
}

// LoadBinary loads an image of another build of exclave into every whole cluster.
func (l *Lab) LoadBinary(t testing.TB, tag, binary string) {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "image.tar")
	must.Succeed(t, writeImage(archive, tag, binary))
	Run(t, l.sh("load", archive)).OK(t)
}
