package webhook_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// realScheduler shows that steered pods are scheduled as their policies say. Those that need the placer have tests of their own.
func realScheduler(t *testing.T, c *lab.Cluster) {
	must.Succeed(t, c.Client.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "real", Labels: map[string]string{corev1.LabelHostname: "real"}}}))
	// The real node comes first: a scheduler that has seen a later one has seen it too.
	for _, name := range []string{"real", "exclave-east", "exclave-west"} {
		node := &corev1.Node{}
		must.Succeed(t, c.Client.Get(t.Context(), client.ObjectKey{Name: name}, node))
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady })
		must.Succeed(t, c.Client.Update(t.Context(), node))
		node.Status.Allocatable = corev1.ResourceList{"pods": resource.MustParse("50"), "cpu": resource.MustParse("4"), "memory": resource.MustParse("4Gi")}
		node.Status.Capacity = node.Status.Allocatable
		must.Succeed(t, c.Client.Status().Update(t.Context(), node))
	}

	// place makes pods all at once, and returns the nodes that they get.
	place := func(count int, namespace, metadata, spec, cpu string) string {
		var pods []*corev1.Pod
		for range count {
			asked := template(t, namespace, metadata, spec)
			asked.Name, asked.GenerateName = "", "sample-"
			asked.Spec.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse(cpu)}
			pods = append(pods, &corev1.Pod{ObjectMeta: asked.ObjectMeta, Spec: asked.Spec})
			must.Succeed(t, c.Client.Create(t.Context(), pods[len(pods)-1]))
		}
		var nodes []string
		for _, pod := range pods {
			lab.Eventually(t, pod.Name+" is scheduled", func() error {
				if err := c.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), pod); err != nil || pod.Spec.NodeName == "" {
					return errors.Join(fmt.Errorf("%v", pod.Status.Conditions), err)
				}
				return nil
			})
			nodes = append(nodes, pod.Spec.NodeName)
		}
		slices.Sort(nodes)
		return strings.Join(slices.Compact(nodes), " ")
	}
	expect := func(what, got string, oneOf ...string) {
		if !slices.Contains(oneOf, got) {
			t.Errorf("%s went to %q, want one of %q", what, got, oneOf)
		}
	}

	expect("a pod that asks for a host", place(1, "either", "", "nodeSelector: {exclave.dev/host: west}", "0"), "exclave-west")
	expect("pods with no policy", place(4, "other", "", "tolerations: [{operator: Exists}]", "0"), "real")
	expect("pods with no policy that must spread", place(3, "other", "labels: {app: spread}", spreads, "0"), "real")
	expect("HostsOnly pods", place(4, "east", "", "", "10m"), "exclave-east")
	expect("PreferHome pods that fit", place(4, "prefer", "", "", "1"), "real")
}
