package lab_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

func TestWholeClusters(t *testing.T) {
	var dir string
	t.Cleanup(func() {
		left, _ := filepath.Glob("/run/netns/" + filepath.Base(dir) + "*")
		if _, err := os.Stat(dir); dir != "" && os.Getenv("EXCLAVE_LAB") == "" && (err == nil || len(left) > 0) {
			t.Errorf("the lab left %s or %v behind", dir, left)
		}
	})
	l := lab.Up(t, lab.Options{Clusters: []lab.Spec{{Name: "a"}, {Name: "b", NoNode: true, NoScheduler: true}}, KubectlImage: true, ShortTimers: true})
	dir = l.Dir
	a, b := l.Cluster("a"), l.Cluster("b")
	git := l.GitServer(t, gitserver.Options{})
	commit := git.Commit(t, nil)

	t.Run("pods run the images and reach Git", func(t *testing.T) {
		pods := []struct {
			name, image, want string
			args              []string
		}{
			{"exclave", lab.ExclaveImage, "Kubernetes clusters", []string{"--help"}},
			{"git", lab.BusyboxImage, commit, []string{"wget", "-qO-", git.URL + "/info/refs?service=git-upload-pack"}},
			{"kubectl", lab.KubectlImage, "gitVersion", []string{"kubectl", "get", "--raw=/version"}},
		}
		for _, pod := range pods {
			a.Kubectl(t, append([]string{"run", pod.name, "--restart=OnFailure", "--image=" + pod.image, "--"}, pod.args...)...).OK(t)
		}
		for _, pod := range pods {
			lab.Eventually(t, pod.name+"'s output", func() error {
				if logs := a.Kubectl(t, "logs", pod.name); !strings.Contains(logs.Stdout, pod.want) {
					return fmt.Errorf("%s", logs)
				}
				return nil
			})
		}
	})

	t.Run("a cut stops all but the test's own calls", func(t *testing.T) {
		reach := func() error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			conn, err := a.Dial(ctx, "tcp", b.Address+":6443")
			if err != nil {
				return err
			}
			return conn.Close()
		}
		b.Cut(t)
		if reach() == nil {
			t.Error("a reached b")
		}
		if err := b.CreateNamespace(t.Context(), "while-cut"); err != nil {
			t.Error(err)
		}
		b.Heal(t)
		lab.Eventually(t, "a to reach b", reach)
	})

	t.Run("a test attaches to a lab that is up", func(t *testing.T) {
		t.Setenv("EXCLAVE_LAB", l.Dir)
		lab.Up(t, lab.Options{Clusters: lab.Named("b"), NoBinary: true}).Cluster("b").Kubectl(t, "get", "namespace", "default").OK(t)
	})
	a.Kubectl(t, "get", "node", "a-1").OK(t)
}
