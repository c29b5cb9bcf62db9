// Package examples lives each example as its user would: it runs the commands
// that the example's README shows, pushes commits, and looks with kubectl.
package examples

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/page"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// example is a copy of examples/NAME in a Git server of a lab.
type example struct {
	*lab.Lab
	Git *gitserver.Server

	readme, path string
	began        time.Time
}

// publish commits an example. Each pair of oldNew is replaced in all its files and in its
// README, as when a cluster has another address in this lab.
func publish(t *testing.T, l *lab.Lab, name string, oldNew ...string) *example {
	t.Helper()
	files, replacer := gitserver.ReadFiles(t, filepath.Join(lab.Root(t), "examples", name)), strings.NewReplacer(oldNew...)
	for path, content := range files {
		files[path] = replacer.Replace(content)
	}
	e := &example{
		Lab: l, Git: l.GitServer(t, gitserver.Options{}), readme: files["README.md"],
		path: page.PathWith(t, lab.Binary(t), lab.Tool(t, "kubectl")), began: time.Now(),
	}
	e.Git.Commit(t, files)
	return e
}

// onlyLooks matches the commands that a reader would repeat until they show what the page does.
var onlyLooks = regexp.MustCompile(`^(exclave status|kubectl( \S+)*? (get|logs|exec|auth can-i))\b`)

// follow runs the console blocks under one of the README's headings, and compares their output.
func (e *example) follow(t *testing.T, heading string) {
	t.Helper()
	_, section, _ := strings.Cut(e.readme, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	steps := page.Steps(t, section)
	if len(steps) == 0 {
		t.Fatalf("the README shows no command under %q", heading)
	}
	for _, step := range steps {
		var result lab.Result
		try := func() error {
			result = e.shell(t, step.Command)
			return step.Compare(result.Stdout)
		}
		switch {
		case step.File != "":
			e.Git.Commit(t, gitserver.Files{step.File: step.Content})
			continue
		case onlyLooks.MatchString(step.Command):
			lab.Eventually(t, "what the README shows", try)
		default:
			if err := try(); err != nil {
				t.Error(err)
			}
		}
		e.logf(t, "$ %s\n%s", step.Command, result.Stdout)
	}
}

// shell runs a command line in the repository, with its URL in $REPO and a context for each
// cluster. The result's Stdout has both streams. Reconcilers that it installs poll each second.
func (e *example) shell(t *testing.T, line string) lab.Result {
	t.Helper()
	cmd := e.Command("sh", "-c", "exec 2>&1; "+strings.ReplaceAll(line, "exclave install ", "exclave install --interval=1s --timeout=90s "))
	cmd.Dir, cmd.Env = e.Git.Dir, append(cmd.Env, e.path, "REPO="+e.Git.URL)
	return lab.Run(t, cmd)
}

// edit commits a file with each pair of oldNew replaced once, and returns the commit.
func (e *example) edit(t *testing.T, path string, oldNew ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(e.Git.Dir, path))
	must.Succeed(t, err)
	text := string(content)
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(text, oldNew[i]) {
			t.Fatalf("%s does not contain %q", path, oldNew[i])
		}
		text = strings.Replace(text, oldNew[i], oldNew[i+1], 1)
	}
	return e.Git.Commit(t, gitserver.Files{path: text})
}

// clusterState is what a cluster records of itself in the ConfigMap exclave-state.
type clusterState struct {
	Revision string
	Status   struct {
		Reason, Message, Behind string
		Written, CutOff         bool
	}
}

// awaitState waits until check has nothing against a cluster's state. It works while the cluster is cut.
func (e *example) awaitState(t *testing.T, cluster, what string, check func(clusterState) bool) {
	t.Helper()
	lab.Eventually(t, cluster+" "+what, func() error {
		got := e.Cluster(cluster).Kubectl(t, "-n", "exclave-system", "get", "configmap", "exclave-state", "-o", `jsonpath={.data.state\.json}`)
		var state clusterState
		if err := errors.Join(got.Err(), json.Unmarshal([]byte(got.Stdout), &state)); err != nil {
			return err
		}
		return Want(check(state), "its state is %+v", state)
	})
	e.logf(t, "waited for %s %s", cluster, what)
}

// awaitReady waits until clusters are Ready on a commit.
func (e *example) awaitReady(t *testing.T, commit string, clusters ...string) {
	t.Helper()
	for _, name := range clusters {
		e.awaitState(t, name, "to be Ready on "+commit, func(s clusterState) bool {
			return strings.Contains(s.Revision, commit) && s.Status.Reason == "Ready"
		})
	}
}

// awaitWritten waits until clusters have every object of a commit, healthy or not.
func (e *example) awaitWritten(t *testing.T, commit string, clusters ...string) {
	t.Helper()
	for _, name := range clusters {
		e.awaitState(t, name, "to have the objects of "+commit, func(s clusterState) bool {
			return strings.Contains(s.Revision, commit) && s.Status.Written
		})
	}
}

// awaitOutput repeats kubectl in a cluster, even a cut one, until it prints want, give or take white space.
func (e *example) awaitOutput(t *testing.T, cluster, want string, args ...string) {
	t.Helper()
	lab.Eventually(t, fmt.Sprintf("%q from %s", want, cluster), func() error {
		got := e.Cluster(cluster).Kubectl(t, args...)
		return Want(got.Code == 0 && page.Step{Shown: want}.Compare(got.Stdout) == nil, "%s", got)
	})
}

// logf says how far into the test something happened.
func (e *example) logf(t *testing.T, format string, args ...any) {
	t.Helper()
	t.Logf("%3.0fs "+format, append([]any{time.Since(e.began).Seconds()}, args...)...)
}
