package agent_test

import (
	"fmt"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

func budget(name, limit string) string {
	return fmt.Sprintf("---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: spread, name: %s}, spec: {%s, selector: {matchLabels: {app: %[1]s}}}}\n", name, limit)
}

func allows(evictions, healthy int32) func(*policyv1.PodDisruptionBudget) error {
	return func(b *policyv1.PodDisruptionBudget) error {
		return Want(b.Status.ObservedGeneration == b.Generation && b.Status.DisruptionsAllowed == evictions && b.Status.CurrentHealthy == healthy, "it is %v: %+v", &b.Spec, b.Status)
	}
}

func evict(t *testing.T, c *lab.Cluster, name string) error {
	return c.Clientset.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace("spread").Resource("pods").Name(name).SubResource("eviction").
		Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: "spread", Name: name}}).MaxRetries(0).Do(t.Context()).Error()
}

// adoption takes the owner from a host pod, which is then as an earlier release made it.
func (w *world) adoption(t *testing.T) {
	Create(t, w.home, pod("spread", "older", "", "nodeSelector: {exclave.dev/host: west}", ""))
	before := Await(t, w.west, "spread", "older", settled)
	w.west.Kubectl(t, "-n", "spread", "patch", "pod", "older", "--type=merge", "-p", `{"metadata":{"ownerReferences":null}}`).OK(t)
	Await(t, w.west, "spread", "older", func(p *corev1.Pod) error {
		return Want(p.UID == before.UID && metav1.GetControllerOf(p) != nil, "it is %+v", p.ObjectMeta)
	})
	w.home.Delete(t, "spread", "pod", "older")
}

func (w *world) evictions(t *testing.T) {
	const labels, inWest, copied = "labels: {app: db}", "nodeSelector: {exclave.dev/host: west}", "exclave-home-db"
	Create(t, w.home, budget("db", "minAvailable: 2")+
		pod("spread", "db-0", labels, inWest, "")+pod("spread", "db-1", labels, inWest, "")+pod("spread", "db-2", labels, "nodeName: home-1", ""))
	refused := func(name string) {
		t.Helper()
		if err := evict(t, w.west, name); !apierrors.IsTooManyRequests(err) {
			t.Fatalf("evicting %s gave %v", name, err)
		}
	}
	readyAtHome := func(status corev1.ConditionStatus) {
		report(t, w.home, "spread", "db-2", func(s *corev1.PodStatus) {
			s.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: status}}
		})
	}
	Await(t, w.west, "spread", copied, allows(1, 2))
	AwaitGone(t, w.east, &policyv1.PodDisruptionBudget{}, "spread", copied)

	readyAtHome(corev1.ConditionFalse)
	Await(t, w.west, "spread", copied, allows(0, 2))
	refused("db-0")

	readyAtHome(corev1.ConditionTrue)
	Await(t, w.west, "spread", copied, allows(1, 2))
	must.Succeed(t, evict(t, w.west, "db-0"))
	refused("db-1")
	Await(t, w.home, "spread", "db", allows(0, 2))
	refused("db-1")

	w.home.Delete(t, "spread", "pdb", "db")
	AwaitGone(t, w.west, &policyv1.PodDisruptionBudget{}, "spread", copied)
	w.home.Delete(t, "spread", "pods", "--all")
}

// drains runs one replica at home and one in each host, and upgrades both hosts at once.
func (w *world) drains(t *testing.T) {
	const deployment = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: spread, name: %[1]s}, spec: {selector: {matchLabels: {in: %[1]s}}," +
		" template: {metadata: {labels: {app: shop, in: %[1]s}}, spec: {nodeSelector: {%[2]s}, containers: [{name: main, image: 'app:1'}]}}}}\n"
	Create(t, w.home, budget("shop", "maxUnavailable: 1")+fmt.Sprintf(deployment, "home", "kubernetes.io/hostname: home-1")+
		fmt.Sprintf(deployment, "east", "exclave.dev/host: east")+fmt.Sprintf(deployment, "west", "exclave.dev/host: west"))
	Await(t, w.home, "spread", "shop", allows(1, 3))
	hosts := []*lab.Cluster{w.east, w.west}
	for _, host := range hosts {
		Await(t, host, "spread", "exclave-home-shop", Exists[policyv1.PodDisruptionBudget])
		if got := Pods(t, host, "spread", "app=shop")[0].Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"]; got != "true" {
			t.Errorf("safe-to-evict is %q in %s", got, host.Name)
		}
	}

	done := make(chan *lab.Cluster, len(hosts))
	var drains sync.WaitGroup
	defer drains.Wait()
	for _, host := range hosts {
		drains.Go(func() {
			// The relays have a budget of their own, and no node to move to.
			if result := host.Kubectl(t, "drain", "--pod-selector=exclave.dev/namespace", "--selector=kubernetes.io/os=linux", "--timeout="+lab.Patience(t).String()); result.Code != 0 {
				t.Errorf("draining %s: %s", host.Name, result)
			}
			done <- host
		})
	}

	// No replacement can start, so the other drain is refused for as long as it tries.
	first, second := <-done, w.east
	if first == w.east {
		second = w.west
	}
	Await(t, w.home, "spread", "shop", func(b *policyv1.PodDisruptionBudget) error {
		return Want(b.Status.DisruptionsAllowed == 0, "its status is %+v", b.Status)
	})
	Await(t, second, "spread", "exclave-home-shop", allows(0, 1))
	if err := evict(t, second, Pods(t, second, "spread", "app=shop")[0].Name); !apierrors.IsTooManyRequests(err) {
		t.Errorf("while the replica in %s is away, evicting the one in %s gave %v", first.Name, second.Name, err)
	}

	first.AddStandIn(t, lab.StandIn{Name: "upgraded", ReportPods: true, Labels: map[string]string{"size": "big"}})
	<-done
	second.AddStandIn(t, lab.StandIn{Name: "upgraded", ReportPods: true, Labels: map[string]string{"size": "big"}})
	Await(t, w.home, "spread", "shop", allows(1, 3))
}
