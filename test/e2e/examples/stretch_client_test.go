package examples

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// stretchCalls calls both Services and the API in rounds, and prints a line for each, until its input closes.
const stretchCalls = `
call() { if answer=$(timeout "$0" wget -qO- "$2" 2>&1); then line="$line ${answer:0:30}"; else line="FAILED:$1 $line"; fi; }
while :; do
  line=
  call web http://web
  call stock http://stock.shop.svc.cluster.local
  call api http://127.0.0.1:8001/api/v1/namespaces/shop/services/web
  echo $line
  sleep 0.02
done 2>/dev/null &
read -r _
kill $!`

// stretchClient is stretchCalls, running in a datacentre's offloaded pod.
type stretchClient struct {
	dc        *lab.Cluster
	process   *lab.Process
	hangUp    func() error
	forgotten int
}

func (s stretch) startCalling(t *testing.T, dc *lab.Cluster, timeout time.Duration) *stretchClient {
	t.Helper()
	pod := dc.Kubectl(t, "-n", "shop", "get", "pods", "-l", "app=client", "-o", "jsonpath={.items[0].metadata.name}").OK(t)
	cmd := dc.Command(s.kubectl, "--context", dc.Name, "-n", "shop", "exec", "-i", pod, "--", "sh", "-c", stretchCalls, fmt.Sprint(timeout.Seconds()))
	input, err := cmd.StdinPipe()
	must.Succeed(t, err)
	return &stretchClient{dc: dc, process: lab.Background(t, cmd), hangUp: input.Close}
}

func (c *stretchClient) stop(t *testing.T) {
	t.Helper()
	must.Succeed(t, c.hangUp())
	c.process.Wait(t)
}

// lines returns the whole lines since forget.
func (c *stretchClient) lines() []string {
	lines := strings.Split(c.process.Log(), "\n")
	return lines[min(c.forgotten, len(lines)-1) : len(lines)-1]
}

func (c *stretchClient) forget() { c.forgotten += len(c.lines()) }

// streak counts the latest rounds in which every call was answered.
func (c *stretchClient) streak() (rounds int) {
	for _, line := range slices.Backward(c.lines()) {
		if !strings.HasPrefix(line, "web on ") {
			break
		}
		rounds++
	}
	return rounds
}

func (c *stretchClient) failures() map[string]int {
	counts := map[string]int{}
	for word := range strings.FieldsSeq(strings.Join(c.lines(), " ")) {
		if target, failed := strings.CutPrefix(word, "FAILED:"); failed {
			counts[target]++
		}
	}
	return counts
}

func (c *stretchClient) awaitStreak(t *testing.T, rounds int, deadline time.Time) {
	t.Helper()
	ctx, cancel := context.WithDeadline(t.Context(), deadline)
	defer cancel()
	must.Succeed(t, lab.Poll(ctx, func() error {
		return Want(c.streak() >= rounds, "the client in %s has %d good rounds in a row, not %d; failures: %v", c.dc.Name, c.streak(), rounds, c.failures())
	}))
}
