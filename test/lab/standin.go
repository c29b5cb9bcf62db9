package lab

import (
	"context"
	"maps"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/test/must"
)

// StandIn is a Node with no kubelet behind it. It has no address, so nothing dials it.
type StandIn struct {
	Name   string
	Labels map[string]string
	Taints []corev1.Taint
	// Capacity adds to, or replaces, 8 CPUs, 32 GiB and 110 pods.
	Capacity corev1.ResourceList
	// ReportPods marks its pods Running, and completes their deletion. No container runs.
	ReportPods bool
}

// AddStandIn makes a Ready node, and renews its Lease until stop is called or the test ends.
func (c *Cluster) AddStandIn(t testing.TB, s StandIn) (stop func()) {
	t.Helper()
	stop, err := c.StartStandIn(t.Context(), s)
	must.Succeed(t, err)
	t.Cleanup(stop)
	return stop
}

// StartStandIn is AddStandIn for a program.
func (c *Cluster) StartStandIn(ctx context.Context, s StandIn) (stop func(), err error) {
	nodes := c.Clientset.CoreV1().Nodes()
	if _, err := nodes.Create(ctx, s.node(), metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	// Admission taints a new node as not ready, and there may be no controller to undo that.
	if err := Poll(ctx, func() error {
		node, err := nodes.Get(ctx, s.Name, metav1.GetOptions{})
		if err == nil {
			node.Spec.Taints = s.Taints
			_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		}
		return err
	}); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { c.renewLease(ctx, s.Name) })
	if s.ReportPods {
		running.Go(func() { c.reportPods(ctx, s.Name) })
	}
	return func() { cancel(); running.Wait() }, nil
}

func (s StandIn) node() *corev1.Node {
	labels := map[string]string{corev1.LabelHostname: s.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	maps.Copy(labels, s.Labels)
	capacity := corev1.ResourceList{"cpu": resource.MustParse("8"), "memory": resource.MustParse("32Gi"), "pods": resource.MustParse("110")}
	maps.Copy(capacity, s.Capacity)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name, Labels: labels},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "stand-in", OperatingSystem: "linux", Architecture: "amd64"},
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "StandIn",
				LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
			}},
		},
	}
}

func (c *Cluster) renewLease(ctx context.Context, node string) {
	for {
		lease := coordinationapply.Lease(node, corev1.NamespaceNodeLease).WithSpec(
			coordinationapply.LeaseSpec().WithHolderIdentity(node).WithLeaseDurationSeconds(40).WithRenewTime(metav1.NowMicro()))
		_, _ = c.Clientset.CoordinationV1().Leases(corev1.NamespaceNodeLease).Apply(ctx, lease, metav1.ApplyOptions{FieldManager: "stand-in", Force: true})
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * time.Second):
		}
	}
}

// reportPods needs no retry: a conflict means that a newer event is on its way.
func (c *Cluster) reportPods(ctx context.Context, node string) {
	report := func(object any) {
		pod := object.(*corev1.Pod)
		pods := c.Clientset.CoreV1().Pods(pod.Namespace)
		switch {
		case pod.DeletionTimestamp != nil:
			_ = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
		case pod.Status.Phase == corev1.PodPending:
			_, _ = pods.UpdateStatus(ctx, running(pod), metav1.UpdateOptions{})
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(c.Clientset.CoreV1().RESTClient(), "pods", "", func(o *metav1.ListOptions) {
			o.FieldSelector = "spec.nodeName=" + node
		}),
		ObjectType: &corev1.Pod{},
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: report, UpdateFunc: func(_, pod any) { report(pod) }},
	})
	informer.RunWithContext(ctx)
}

func running(pod *corev1.Pod) *corev1.Pod {
	pod, now := pod.DeepCopy(), metav1.Now()
	pod.Status.Phase, pod.Status.StartTime, pod.Status.Conditions = corev1.PodRunning, &now, nil
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
	return pod
}
