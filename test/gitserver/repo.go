package gitserver

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/must"
)

// Files holds file contents by their slash-separated path from the repository root.
type Files map[string]string

// ReadFiles returns every file under dir, ready to commit.
func ReadFiles(t testing.TB, dir string) Files {
	t.Helper()
	files, root := Files{}, os.DirFS(dir)
	must.Succeed(t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(root, path)
		files[path] = string(content)
		return err
	}))
	return files
}

// Commit writes files, removes the paths in remove, and commits all of Dir to
// the current branch, at first main. It returns the commit's id.
func (s *Server) Commit(t testing.TB, files Files, remove ...string) string {
	t.Helper()
	s.stage(t, files, remove)
	s.Git(t, "commit", "--allow-empty", "--message", "Change the fleet")
	return s.Head(t)
}

// ForcePush is Commit, but replaces the newest commit, which stops being an ancestor.
func (s *Server) ForcePush(t testing.TB, files Files, remove ...string) string {
	t.Helper()
	s.stage(t, files, remove)
	s.Git(t, "commit", "--amend", "--allow-empty", "--message", "Replace "+s.Head(t))
	return s.Head(t)
}

// Tag puts an annotated tag on the newest commit, moving it if it exists.
func (s *Server) Tag(t testing.TB, name string) {
	t.Helper()
	s.Git(t, "tag", "--force", "--annotate", "--message", name, name)
}

// Head returns the newest commit's id.
func (s *Server) Head(t testing.TB) string {
	t.Helper()
	return s.Git(t, "rev-parse", "HEAD")
}

// Git runs git in Dir and returns its trimmed output. Clients see its effect at once.
func (s *Server) Git(t testing.TB, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(s.git, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.Dir, gitEnv(), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (s *Server) stage(t testing.TB, files Files, remove []string) {
	t.Helper()
	for _, path := range remove {
		must.Succeed(t, os.RemoveAll(filepath.Join(s.Dir, path)))
	}
	for path, content := range files {
		path = filepath.Join(s.Dir, path)
		must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must.Succeed(t, os.WriteFile(path, []byte(content), 0o644))
	}
	s.Git(t, "add", "--all", "--force")
}

// gitEnv keeps the developer's own configuration and hooks out of the tests.
func gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}
