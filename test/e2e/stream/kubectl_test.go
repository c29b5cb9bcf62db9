package stream_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

func (w *world) placements(t *testing.T) {
	for _, c := range []struct {
		agent string
		pod   pod
		host  string
	}{
		{"at home", w.step, "gpu-east"},
		{"in a host behind NAT", w.till, "store"},
		{"in a third cluster, for a home with no pods", w.job, "gpu-east"},
		{"External", w.guest, "control"},
	} {
		t.Run(c.agent, func(t *testing.T) {
			lab.Eventually(t, "logs", func() error { return has(c.pod.kubectl(t, "logs", c.pod.name), "line 1\nline 2\nline 3\n") })
			equal(t, "the pod's node", c.pod.field(t, ".spec.nodeName"), "exclave-"+c.host)
			result := c.pod.sh(t, "echo out; echo err >&2; exit 7").Exits(t, 7)
			equal(t, "stdout", result.Stdout, "out\n")
			must.Succeed(t, has(result, "err\n"))
			equal(t, "the node's health", c.pod.kubectl(t, "get", "--raw=/api/v1/nodes/exclave-"+c.host+"/proxy/healthz").OK(t), "ok")
		})
	}
}

func (w *world) verbs(t *testing.T) {
	p := w.step
	t.Run("logs", func(t *testing.T) {
		equal(t, "--tail", p.kubectl(t, "logs", p.name, "--tail=1").OK(t), "line 3\n")
		equal(t, "--limit-bytes", p.kubectl(t, "logs", p.name, "--limit-bytes=4").OK(t), "line")
		equal(t, "--since-time", p.kubectl(t, "logs", p.name, "--since-time="+time.Now().Add(time.Hour).Format(time.RFC3339)).OK(t), "")
		must.Succeed(t, has(p.kubectl(t, "logs", p.name, "--since=1h", "--timestamps"), "Z line 1\n"))
		lab.Eventually(t, "the lines to be older than --since", func() error {
			if result := p.kubectl(t, "logs", p.name, "--since=1s"); result.OK(t) != "" {
				return fmt.Errorf("%s", result)
			}
			return nil
		})
		must.Succeed(t, has(p.kubectl(t, "logs", p.name, "--previous"), `(BadRequest): previous terminated container "main"`))
		lab.Eventually(t, "a restart", func() error { return has(p.kubectl(t, "logs", w.crasher.name), "second life") })
		equal(t, "--previous", p.kubectl(t, "logs", w.crasher.name, "--previous").OK(t), "first life\n")
	})

	t.Run("attach and logs --follow", func(t *testing.T) {
		follow := lab.Background(t, p.command(t, "logs", p.name, "--follow"))
		follow.AwaitLog(t, "line 3")
		attach := p.command(t, "attach", p.name, "--stdin")
		typed, err := attach.StdinPipe()
		must.Succeed(t, err)
		attached := lab.Background(t, attach)
		_, err = io.WriteString(typed, "you\n")
		must.Succeed(t, err)
		attached.AwaitLog(t, "heard you")
		follow.AwaitLog(t, "heard you")
	})

	for _, websockets := range []string{"true", "false"} {
		t.Run("exec with a terminal, websockets "+websockets, func(t *testing.T) {
			keyboard, terminal, err := pty.Open()
			must.Succeed(t, err)
			defer keyboard.Close()
			defer terminal.Close()
			must.Succeed(t, pty.Setsize(keyboard, &pty.Winsize{Rows: 31, Cols: 97}))
			cmd := p.command(t, "exec", p.name, "--stdin", "--tty", "--", "sh", "-c",
				`for size in "31 97" "45 120"; do until [ "$(stty size)" = "$size" ]; do sleep 0.1; done; touch "/tmp/$0 $size"; done; read -r code; exit $code`, websockets)
			cmd.Env = append(cmd.Env, "KUBECTL_REMOTE_COMMAND_WEBSOCKETS="+websockets)
			cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
			must.Succeed(t, cmd.Start())
			defer func() { _ = cmd.Process.Kill() }()
			lab.Eventually(t, "the first size", func() error { return p.sh(t, `ls "/tmp/`+websockets+` 31 97"`).Err() })
			must.Succeed(t, pty.Setsize(keyboard, &pty.Winsize{Rows: 45, Cols: 120}))
			must.Succeed(t, cmd.Process.Signal(syscall.SIGWINCH))
			lab.Eventually(t, "the second size", func() error { return p.sh(t, `ls "/tmp/`+websockets+` 45 120"`).Err() })
			_, err = io.WriteString(keyboard, "5\r")
			must.Succeed(t, err)
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 5 {
				t.Errorf("want exit status 5, got %v", err)
			}
		})
	}

	// The second pod's bytes cross both the home's relay and the host's API server.
	for _, p := range []pod{w.step, w.till} {
		t.Run("cp with "+p.name, func(t *testing.T) {
			sent, there, back := make([]byte, 4<<20), filepath.Join(t.TempDir(), "there"), filepath.Join(t.TempDir(), "back")
			rand.Read(sent)
			must.Succeed(t, os.WriteFile(there, sent, 0o600))
			p.kubectl(t, "cp", there, p.name+":/tmp/copy").OK(t)
			p.kubectl(t, "cp", p.name+":/tmp/copy", back).OK(t)
			if got, err := os.ReadFile(back); err != nil || !bytes.Equal(got, sent) {
				t.Errorf("%d of %d bytes came back; error %v", len(got), len(sent), err)
			}
		})

		t.Run("port-forward with "+p.name, func(t *testing.T) {
			forward := lab.Background(t, p.command(t, "port-forward", p.name, ":8080"))
			forward.AwaitLog(t, "-> 8080")
			client := http.Client{Transport: &http.Transport{DialContext: p.home.Dial}, Timeout: time.Minute}
			response, err := client.Get("http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(forward.Log()))
			must.Succeed(t, err)
			defer response.Body.Close()
			page, err := io.ReadAll(response.Body)
			must.Succeed(t, err)
			equal(t, "the page", string(page), "served\n")
		})
	}

	t.Run("debug", func(t *testing.T) {
		cmd := p.command(t, "debug", p.name, "--image="+lab.KubectlImage, "--profile=baseline", "--target=main", "--container=debugger", "--stdin",
			"--", "sh", "-c", `read -r word; echo "$word $KUBERNETES_SERVICE_HOST $(pidof httpd | wc -w)"; sleep 9999`)
		typed, err := cmd.StdinPipe()
		must.Succeed(t, err)
		debug := lab.Background(t, cmd)
		_, err = io.WriteString(typed, "debugging\n")
		must.Succeed(t, err)
		debug.AwaitLog(t, "debugging kubernetes.default.svc 1")
	})

	t.Run("capacity", w.capacity)

	t.Run("resource metrics", func(t *testing.T) {
		// metrics-server prefers the path in a node's annotation.
		annotated := p.kubectl(t, "get", "node", "exclave-gpu-east", `--output=jsonpath={.metadata.annotations.metrics\.k8s\.io/resource-metrics-path}`).OK(t)
		for _, path := range []string{"/metrics/resource", annotated} {
			var scraped lab.Result
			lab.Eventually(t, "a sample of each metric at "+path, func() error {
				scraped = p.kubectl(t, "get", "--raw=/api/v1/nodes/exclave-gpu-east/proxy"+path)
				// The host calls the namespace control-sealed.
				const container = `\{container="main",namespace="sealed",pod="sealed"\}`
				for _, series := range []string{
					"container_cpu_usage_seconds_total" + container, "container_memory_working_set_bytes" + container,
					"container_start_time_seconds" + container, "node_cpu_usage_seconds_total", "node_memory_working_set_bytes",
				} {
					if !regexp.MustCompile(`(?m)^` + series + ` [0-9.e+-]+( \d+)?$`).MatchString(scraped.Stdout) {
						return fmt.Errorf("no %s: %s", series, scraped)
					}
				}
				return nil
			})
			for _, other := range []string{`pod="job"`, `pod="till"`, `namespace="exclave-system"`} {
				if strings.Contains(scraped.Stdout, other) {
					t.Errorf("%s shows %s, which is not on this node", path, other)
				}
			}
		}
	})
}
