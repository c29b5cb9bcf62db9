package volumes

import (
	"context"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/test/must"
)

// withHomePods returns a controller whose cache holds some pods.
func withHomePods(t *testing.T, pods []corev1.Pod) *controller {
	source := cluster.HomePods("")
	source.List = func(context.Context, *kube.Connection, metav1.ListOptions) (runtime.Object, error) {
		return &corev1.PodList{Items: pods}, nil
	}
	source.Watch = func(context.Context, *kube.Connection, metav1.ListOptions) (watch.Interface, error) {
		return watch.NewFake(), nil
	}
	informers, home := &cluster.Informers{}, &kube.Connection{}
	t.Cleanup(informers.Close)
	home.Health.Set(kube.Health{Up: true})
	l := &link.Link{HomePods: cluster.OpenNamespaced[cluster.Pod](t.Context(), informers, home, func(string) cluster.Source { return source })}
	l.HomePods.Choose([]string{metav1.NamespaceAll})
	<-l.HomePods.Filled()
	return &controller{Keeper: New(l), config: linkTo(t, "east", "{mode: Aggregate}")}
}

func podWith(t *testing.T, namespace, name, claim string) corev1.Pod {
	return *must.Parse[corev1.Pod](t, fmt.Sprintf("{metadata: {namespace: %s, name: %s}, spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: %s}}]}}", namespace, name, claim))
}

func TestWhichPodsWaitForAClaim(t *testing.T) {
	placed, ended := podWith(t, "shop", "placed", "data"), podWith(t, "shop", "ended", "data")
	placed.Spec.NodeName, ended.Status.Phase = "one", corev1.PodFailed
	c := withHomePods(t, []corev1.Pod{
		podWith(t, "shop", "first", "data"), podWith(t, "shop", "second", "data"), podWith(t, "office", "stranger", "data"), placed, ended,
		*must.Parse[corev1.Pod](t, "{metadata: {namespace: shop, name: job}, spec: {volumes: [{name: empty, emptyDir: {}}, {name: scratch, ephemeral: {}}]}}"),
	})
	for claim, want := range map[string][]string{"data": {"first", "second"}, "job-scratch": {"job"}, "unused": nil} {
		var got []string
		for _, pod := range c.waitingFor(types.NamespacedName{Namespace: "shop", Name: claim}) {
			got = append(got, pod.Name)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", claim, got, want)
		}
	}
}

func TestAClaimCostsNoMoreWhenOthersWait(t *testing.T) {
	const waiting = 500
	var pods []corev1.Pod
	for i := range waiting {
		pods = append(pods, podWith(t, "shop", fmt.Sprint("pod-", i), fmt.Sprint("data-", i)))
	}
	c, claim := withHomePods(t, pods), types.NamespacedName{Namespace: "shop", Name: "data-0"}
	if allocations := testing.AllocsPerRun(20, func() { c.waitingFor(claim) }); allocations >= waiting {
		t.Errorf("finding one pod among %d took %.0f allocations", waiting, allocations)
	}
}
