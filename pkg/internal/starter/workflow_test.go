package starter

import (
	"bytes"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/internal/document"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/lab/tools"
)

func workflow(t *testing.T, version string) []byte {
	t.Helper()
	files, err := Files(Options{Path: "my fleets/prod", Version: version, Clusters: []Cluster{{"a", "a"}}})
	if err != nil {
		t.Fatal(err)
	}
	return files[1].Content
}

func jobs(t *testing.T) *document.Node {
	t.Helper()
	documents, problems := document.Read("workflow.yaml", workflow(t, ""))
	if problems != nil {
		t.Fatal(problems)
	}
	if on := documents[0].Get("on"); len(on.Fields) != 1 || on.Field("pull_request") == nil {
		t.Error("the workflow runs on more than pull_request")
	}
	return documents[0].Get("jobs")
}

// actionlint is the one on PATH, or else conda-forge's, with shellcheck for the scripts.
func actionlint(t *testing.T) *exec.Cmd {
	t.Helper()
	if path, err := exec.LookPath("actionlint"); err == nil {
		return exec.CommandContext(t.Context(), path, "-")
	}
	finder, err := tools.New(slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	prefix := filepath.Join(finder.Cache, "actionlint")
	program := filepath.Join(prefix, "bin", "actionlint")
	if _, err := os.Stat(program); err != nil {
		create := exec.CommandContext(t.Context(), "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", "actionlint", "shellcheck")
		if out, err := create.CombinedOutput(); err != nil {
			lab.Missing(t, "actionlint is not on PATH, and micromamba did not fetch it: "+err.Error()+" "+string(out))
		}
	}
	return exec.CommandContext(t.Context(), program, "-shellcheck", filepath.Join(prefix, "bin", "shellcheck"), "-")
}

func TestWorkflowPassesActionlint(t *testing.T) {
	cmd := actionlint(t)
	cmd.Stdin = bytes.NewReader(workflow(t, "v1.2.3"))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func TestWorkflowPinsOnlyARelease(t *testing.T) {
	for version, want := range map[string]string{"v1.2.3": "v1.2.3", "(devel)": "latest", "v0.0.0-20260101000000-0123456789ab+dirty": "latest"} {
		if !bytes.Contains(workflow(t, version), []byte("cmd/exclave@"+want+"\n")) {
			t.Errorf("%s does not install %s", version, want)
		}
	}
}

func TestWorkflowRunsNoTextOfAPullRequest(t *testing.T) {
	for _, job := range jobs(t).Fields {
		writes := job.Value.TextAt("permissions", "pull-requests") == "write"
		for _, step := range job.Value.Get("steps").Items {
			if strings.Contains(step.TextAt("run"), "${{") {
				t.Errorf("%s pastes an expression into a script", job.Name)
			}
			if writes && strings.HasPrefix(step.TextAt("uses"), "actions/checkout") {
				t.Errorf("%s can write, and checks out the pull request", job.Name)
			}
		}
	}
}

func TestCommentReplacesTheLastOne(t *testing.T) {
	const plan = "$(touch ran) `touch ran`\n"
	const gh = "#!/bin/sh\ncase \"$*\" in *--paginate*) printf %s \"$EARLIER\";; *) echo \"$*\"; cat comment.md;; esac\n"
	for earlier, want := range map[string]string{"": "repos/o/r/issues/7/comments", "11\n12\n": "--method PATCH repos/o/r/issues/comments/12"} {
		dir := t.TempDir()
		for name, text := range map[string]string{"gh": gh, "plan.md": plan} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		cmd := exec.CommandContext(t.Context(), "bash", "-ec", jobs(t).Get("comment", "steps").Items[1].TextAt("run"))
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "GITHUB_REPOSITORY=o/r", "NUMBER=7", "EARLIER=" + earlier}
		if out, err := cmd.CombinedOutput(); err != nil || string(out) != "api --silent "+want+" --field body=@comment.md\n<!-- exclave -->\n"+plan {
			t.Errorf("%v: %s", err, out)
		}
	}
}
