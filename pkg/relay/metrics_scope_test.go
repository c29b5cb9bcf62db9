package relay

import (
	"io"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/must"
)

func TestOnlyTheLinksPodsMetricsCross(t *testing.T) {
	const (
		header = "# TYPE container_memory_working_set_bytes gauge\n"
		ours   = `container_memory_working_set_bytes{container="main",namespace="shop",pod="web"} 1e+06 1700000000000` + "\n" +
			`pod_memory_working_set_bytes{namespace="shop",pod="web"} 1e+06 1700000000000` + "\n"
		others = `container_memory_working_set_bytes{container="web",namespace="bank",pod="web"} 2e+06 1700000000000` + "\n" +
			`pod_memory_working_set_bytes{namespace="shop",pod="web-of-the-host"} 2e+06 1700000000000` + "\n" +
			"node_memory_working_set_bytes 9e+09 1700000000000\n"
	)
	kept, err := keepPods(strings.NewReader(header+others+ours), map[string]bool{"shop/web": true})
	must.Succeed(t, err)
	text, err := io.ReadAll(kept)
	must.Succeed(t, err)
	if string(text) != header+ours {
		t.Errorf("this crosses:\n%s", text)
	}
}
