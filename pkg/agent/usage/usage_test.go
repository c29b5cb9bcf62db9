package usage

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/must"
)

func TestOnlyOthersPodsAreSummed(t *testing.T) {
	pod := func(metadata, cpu string) any {
		return demandOf(must.Parse[corev1.Pod](t, "{metadata: {"+metadata+"}, spec: {nodeName: a, containers: [{resources: {requests: {cpu: "+cpu+"}}}]}}"), "ours")
	}
	got := sum([]any{
		pod("", "500m"),
		pod("labels: {exclave.dev/link: another}, annotations: {exclave.dev/home-uid: '1'}", "1"),
		pod("labels: {exclave.dev/link: ours}, annotations: {exclave.dev/home-uid: '2'}", "8"),
		pod("labels: {exclave.dev/link: ours}", "2"), // No home pod stands for it.
	})
	if diff := cmp.Diff(*must.Parse[ByNode](t, "{a: {cpu: 3500m, pods: 3}}"), got); diff != "" {
		t.Error(diff)
	}
}

func TestAStreamCarriesChangesAlone(t *testing.T) {
	var wire bytes.Buffer
	var want, got []ByNode
	send := sender(&wire)
	for _, text := range []string{"{}", "{a: {cpu: 1}, b: {cpu: 2}}", "{a: {cpu: 1}, b: {cpu: 3}}", "{b: {cpu: 3}}"} {
		want = append(want, *must.Parse[ByNode](t, text))
		must.Succeed(t, send(*must.Parse[ByNode](t, text)))
		must.Succeed(t, send(*must.Parse[ByNode](t, text)))
	}
	if n := strings.Count(wire.String(), `"a"`); n != 2 {
		t.Errorf("node a came and went, and was sent %d times: %s", n, &wire)
	}
	if err := Receive(&wire, func(sums ByNode) { got = append(got, sums) }); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
