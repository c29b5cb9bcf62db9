package lab

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// Autoscaler stands in for a cluster's autoscaler, with one node group. It adds a stand-in node while any
// pod that would fit one is unschedulable, whoever made it. It removes a node only once no pod at all is on it.
type Autoscaler struct {
	// Template's Name starts the name of each node.
	Template StandIn
	MaxNodes int

	added atomic.Int32
	// stop holds the nodes that exist, by name.
	stop map[string]func()
}

// Added returns how many nodes it has ever added.
func (a *Autoscaler) Added() int { return int(a.added.Load()) }

// Autoscale runs an autoscaler until the test ends. The cluster needs a scheduler.
func (c *Cluster) Autoscale(t testing.TB, a *Autoscaler) {
	// settling leaves the scheduler time to use a new node.
	const scan, settling = 200 * time.Millisecond, 3 * time.Second
	a.stop = map[string]func(){}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		var grown time.Time
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			if time.Since(grown) < settling {
				return
			}
			before := a.Added()
			if err := a.scan(ctx, c); err != nil && ctx.Err() == nil {
				t.Errorf("the stand-in autoscaler of %s: %v", c.Name, err)
			}
			if a.Added() > before {
				grown = time.Now()
			}
		}, scan)
		for _, stop := range a.stop {
			stop()
		}
	})
}

func (a *Autoscaler) scan(ctx context.Context, c *Cluster) error {
	pods, err := c.Clientset.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(pods.Items, a.wouldHelp) {
		return a.grow(ctx, c)
	}
	for name, stop := range a.stop {
		if !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName == name }) {
			stop()
			delete(a.stop, name)
			return c.Clientset.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{})
		}
	}
	return nil
}

func (a *Autoscaler) grow(ctx context.Context, c *Cluster) error {
	if len(a.stop) >= a.MaxNodes {
		return nil
	}
	node := a.Template
	node.Name = fmt.Sprint(node.Name, "-", a.added.Add(1))
	stop, err := c.StartStandIn(ctx, node)
	if err == nil {
		a.stop[node.Name] = stop
	}
	return err
}

func (a *Autoscaler) wouldHelp(pod corev1.Pod) bool {
	node := a.Template.node()
	for name, quantity := range resourcehelper.PodRequests(&pod, resourcehelper.PodResourcesOptions{}) {
		if quantity.Cmp(node.Status.Allocatable[name]) > 0 {
			return false
		}
	}
	for _, taint := range a.Template.Taints {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, &taint, false) }) {
			return false
		}
	}
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(&pod).Match(node)
	return matches && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}
