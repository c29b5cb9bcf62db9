package schemas_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/schemas"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// shown returns the manual's code blocks in one language.
func shown(t *testing.T, language string) []string {
	t.Helper()
	page, err := os.ReadFile("../docs/validation.md")
	must.Succeed(t, err)
	var blocks []string
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(match[1]))
	}
	return blocks
}

func example(t *testing.T, name string) string {
	t.Helper()
	dir := t.TempDir()
	must.Succeed(t, os.CopyFS(dir, os.DirFS("../examples/"+name)))
	return dir
}

func wantProblems(t *testing.T, dir, want string) {
	t.Helper()
	var got strings.Builder
	_, problems := fleet.Load(os.DirFS(dir), "clusters")
	for _, p := range problems {
		fmt.Fprintln(&got, p)
	}
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("%s\n%s", diff, got.String())
	}
}

func TestManualShowsARealMistake(t *testing.T) {
	dir := example(t, "mlops")
	name := filepath.Join(dir, "clusters/offloading.yaml")
	text, err := os.ReadFile(name)
	must.Succeed(t, err)
	must.Succeed(t, os.WriteFile(name, []byte(strings.Replace(string(text), "HostsOnly", "HostOnly", 1)), 0o600))
	wantProblems(t, dir, shown(t, "text")[0])
}

func TestManualsRulesConstrainYAML(t *testing.T) {
	dir := example(t, "mlops")
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "clusters/rules.cue"), []byte(shown(t, "cue")[0]), 0o600))
	wantProblems(t, dir, shown(t, "text")[1])
}

func TestManualsVetCommandsRun(t *testing.T) {
	commands := strings.Split(strings.TrimSpace(shown(t, "sh")[0]), "\n")
	for i, name := range []string{"mlops", "edge"} {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", commands[i])
		cmd.Dir, cmd.Env = example(t, name), append(os.Environ(), "PATH="+filepath.Dir(lab.Tool(t, "cue"))+":"+os.Getenv("PATH"))
		must.Succeed(t, os.CopyFS(filepath.Join(cmd.Dir, "schemas"), schemas.FS))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v: %s", commands[i], err, out)
		}
	}
}
