// Package usage sums, for each node of a host, what the pods that are not a link's
// ask for. The link's relay runs it in the host, so that only sums leave that cluster.
package usage

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/klog/v2"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/slim"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// interval gathers a burst of pods into one report.
const interval = time.Second

// ByNode holds the requests of each node's pods, with their number under "pods".
type ByNode map[string]corev1.ResourceList

// Follow publishes the sums once they are known and after each change, until ctx ends or publish fails.
func Follow(ctx context.Context, host kubernetes.Interface, linkID string, publish func(ByNode) error) error {
	pods := newTally(linkID)
	source := slim.ListWatch(host.CoreV1().Pods(metav1.NamespaceAll), "", "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed", pods.Transformer())
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running.Go(func() {
		complain := rate.Sometimes{Interval: time.Minute}
		kube.Reflect(ctx, source, &corev1.Pod{}, pods, func(err error) {
			complain.Do(func() { klog.FromContext(ctx).Error(err, "cannot watch the host's pods, and will keep trying") })
		})
	})

	for watched.Await(ctx, pods.changed) {
		if err := publish(pods.snapshot()); err != nil {
			return err
		}
		kube.Pause(ctx, interval)
	}
	return nil
}

// Of returns what a pod takes from its node.
func Of(pod *corev1.Pod) corev1.ResourceList {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return requests
}

// Add adds more to list.
func Add(list, more corev1.ResourceList) {
	for name, quantity := range more {
		AddOne(list, name, quantity)
	}
}

// AddOne adds one resource's quantity to list.
func AddOne(list corev1.ResourceList, name corev1.ResourceName, quantity resource.Quantity) {
	total := list[name].DeepCopy()
	total.Add(quantity)
	list[name] = total
}
