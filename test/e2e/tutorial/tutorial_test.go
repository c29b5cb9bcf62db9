// Package tutorial runs the commands that the README and the tutorial show.
package tutorial

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/page"
)

const (
	maxCommands, maxYAMLLines = 5, 30
	// afterThePod starts the part of the tutorial that no longer counts towards those limits.
	afterThePod = "\n## 4. "
	cleanUp     = "\n## 5. "
)

var (
	labImages = strings.NewReplacer("registry.example.com/exclave:v1", lab.ExclaveImage, "busybox:1.37", lab.BusyboxImage)
	yamlLine  = regexp.MustCompile(`(?m)^ *[^#\s]`)
)

// TestReadme follows the first screen on control planes. TestTutorial shows that a pod then crosses.
func TestReadme(t *testing.T) {
	path := page.PathWith(t, lab.Binary(t))
	r := reader{lab: lab.Start(t, lab.Options{Clusters: lab.Named("hq", "east")}), path: path, dir: filepath.Join(t.TempDir(), "fleet")}
	must.Succeed(t, os.CopyFS(r.dir, fstest.MapFS{
		"apps/shop/settings.yaml": {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")},
	}))
	if commands := r.follow(t, page.Read(t, "README.md")); commands != 2 {
		t.Errorf("the README takes %d commands, want 2", commands)
	}
	for _, cluster := range []string{"hq", "east"} {
		if _, err := r.lab.Cluster(cluster).Clientset.CoreV1().ConfigMaps("shop").Get(t.Context(), "settings", metav1.GetOptions{}); err != nil {
			t.Errorf("%s lacks the shop: %v", cluster, err)
		}
	}
	if _, err := r.lab.Cluster("hq").Clientset.CoreV1().Nodes().Get(t.Context(), "exclave-east", metav1.GetOptions{}); err != nil {
		t.Errorf("hq lacks its virtual node: %v", err)
	}
}

// TestTutorial runs on clusters that behave like a cloud's, which ask more of Exclave than plain ones.
func TestTutorial(t *testing.T) {
	kubectl := lab.Tool(t, "kubectl")
	binary := lab.Binary(t)
	r := reader{lab: lab.Up(t, lab.Options{Clusters: lab.Named("hq", "east", "west"), Managed: true}), path: page.PathWith(t, binary, kubectl)}
	r.dir = filepath.Join(t.TempDir(), "fleet")
	must.Succeed(t, os.Mkdir(r.dir, 0o755))
	toThePod, rest, found := strings.Cut(labImages.Replace(page.Read(t, "docs/tutorial.md")), afterThePod)
	if !found {
		t.Fatalf("the tutorial has no heading that starts %q", afterThePod)
	}

	commands, lines := r.follow(t, toThePod), r.yamlLines(t)
	t.Logf("%d commands and %d lines of YAML, those that init wrote included", commands, lines)
	if commands > maxCommands || lines > maxYAMLLines {
		t.Errorf("want at most %d commands and %d lines", maxCommands, maxYAMLLines)
	}
	for cluster, node := range map[string]string{"hq": "exclave-east", "east": "east-1"} {
		pods, err := r.lab.Cluster(cluster).Clientset.CoreV1().Pods("demo").List(t.Context(), metav1.ListOptions{})
		must.Succeed(t, err)
		if len(pods.Items) != 1 || pods.Items[0].Spec.NodeName != node || pods.Items[0].Status.Phase != corev1.PodRunning {
			t.Errorf("want one pod in %s, running on %s; got %v", cluster, node, pods.Items)
		}
	}
	lookRound, end, found := strings.Cut(rest, cleanUp)
	if !found {
		t.Fatalf("the tutorial has no heading that starts %q", cleanUp)
	}
	r.follow(t, lookRound)
	if t.Failed() {
		return
	}
	t.Run("managed", r.managed)
	must.Succeed(t, os.RemoveAll(filepath.Join(r.dir, "clusters", "west.yaml")))
	r.follow(t, end)
}

// reader does what a page says, in a folder of its own.
type reader struct {
	lab       *lab.Lab
	dir, path string
}

// follow takes each step once, with no retry, and returns how many were commands.
func (r reader) follow(t *testing.T, text string) (commands int) {
	t.Helper()
	for _, s := range page.Steps(t, text) {
		if s.File != "" {
			must.Succeed(t, os.WriteFile(filepath.Join(r.dir, s.File), []byte(s.Content), 0o600))
			continue
		}
		commands++
		if err := s.Compare(r.run(t, s.Command)); err != nil {
			t.Error(err)
		}
	}
	return commands
}

func (r reader) run(t *testing.T, command string) string {
	t.Helper()
	cmd := r.lab.Command("sh", "-c", "exec "+command)
	cmd.Dir, cmd.Env = r.dir, append(cmd.Env, r.path)
	process := lab.Background(t, cmd)
	lab.Eventually(t, command+" to end", func() error {
		if !process.Exited() {
			return errors.New(process.Log())
		}
		return nil
	})
	t.Logf("$ %s\n%s", command, process.Log())
	if code := process.Wait(t); code != 0 {
		t.Errorf("%s exited with %d", command, code)
	}
	return process.Log()
}

// yamlLines counts the fleet's lines, but for blank ones and comments.
func (r reader) yamlLines(t *testing.T) (lines int) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(r.dir, "clusters", "*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("the tutorial wrote no fleet: %v", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		must.Succeed(t, err)
		lines += len(yamlLine.FindAll(text, -1))
	}
	return lines
}
