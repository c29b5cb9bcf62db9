package stream_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/podtest"
)

// capacity has only the relay to go by: this link's agent may not list the host's own pods.
func (w *world) capacity(t *testing.T) {
	const widget = "example.com/widget"
	offers := func(want int64) {
		t.Helper()
		podtest.Await(t, w.control, "", "exclave-store", func(node *corev1.Node) error {
			got := node.Status.Allocatable.Name(widget, resource.DecimalSI).Value()
			return podtest.Want(got == want, "it offers %d widgets, and not %d", got, want)
		})
	}
	node := w.store.Kubectl(t, "get", "nodes", "--output=jsonpath={.items[0].metadata.name}").OK(t)
	w.store.Kubectl(t, "patch", "node", node, "--subresource=status", "--patch", `{"status":{"capacity":{"`+widget+`":"5"},"allocatable":{"`+widget+`":"5"}}}`).OK(t)
	offers(5)
	podtest.Create(t, w.store, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {namespace: default, name: local}, spec: {terminationGracePeriodSeconds: 0,"+
		" containers: [{name: main, image: %q, command: [sleep, '9999'], resources: {limits: {%s: 3}}}]}}", lab.KubectlImage, widget))
	offers(2)
	w.store.Delete(t, "default", "pod", "local")
	offers(5)
}
