package usage

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/test/must"
)

func TestOnlyOthersPodsAreSummed(t *testing.T) {
	pods := newTally("ours")
	for name, c := range map[string]struct{ metadata, cpu string }{
		"plain":           {"", "500m"},
		"another-links":   {"labels: {exclave.dev/link: another}, annotations: {exclave.dev/home-uid: '1'}", "1"},
		"ours":            {"labels: {exclave.dev/link: ours}, annotations: {exclave.dev/home-uid: '2'}", "8"},
		"has-no-home-pod": {"labels: {exclave.dev/link: ours}", "2"},
	} {
		pod := must.Parse[corev1.Pod](t, "{metadata: {"+c.metadata+"}, spec: {nodeName: a, containers: [{resources: {requests: {cpu: "+c.cpu+"}}}]}}")
		pod.Name = name
		must.Succeed(t, pods.Add(pod))
	}
	got := pods.snapshot()
	if diff := cmp.Diff(*must.Parse[ByNode](t, "{a: {cpu: 3500m, pods: 3}}"), got); diff != "" {
		t.Error(diff)
	}
}

func TestSumsThatFollowChangesEqualThoseMadeAfresh(t *testing.T) {
	random, pods, present := rand.New(rand.NewPCG(1, 0)), newTally("ours"), map[string]*corev1.Pod{}
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var got, want ByNode
	for step := range 1000 {
		pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: pick("a", "b", "c"), Containers: make([]corev1.Container, 1)}}
		pod.Namespace, pod.Name = pick("x", "y"), pick("p", "q", "r")
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{
			corev1.ResourceName(pick("cpu", "memory", "example.com/gpu")): resource.MustParse(pick("1m", "1500m", "3", "1G", "1.5Gi", "7Ei", "1e30")),
		}
		switch key := pod.Namespace + "/" + pod.Name; pick("update", "update", "update", "delete", "delete", "list") {
		case "update":
			present[key] = pod
			must.Succeed(t, pods.Update(pod))
		case "delete":
			delete(present, key)
			must.Succeed(t, pods.Delete(pod))
		case "list":
			delete(present, key)
			var listed []any
			for _, pod := range present {
				item, err := pods.Transformer()(pod)
				must.Succeed(t, err)
				listed = append(listed, item)
			}
			must.Succeed(t, pods.Replace(listed, ""))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("step %d changed an earlier snapshot: %s", step, diff)
		}
		got, want = pods.snapshot(), ByNode{}
		for _, pod := range present {
			if want[pod.Spec.NodeName] == nil {
				want[pod.Spec.NodeName] = corev1.ResourceList{}
			}
			Add(want[pod.Spec.NodeName], Of(pod))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("step %d: %s", step, diff)
		}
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
