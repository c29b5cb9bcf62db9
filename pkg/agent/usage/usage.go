// Package usage sums, for each node of a host, what the pods that are not a link's
// ask for. The link's relay runs it in the host, so that only sums leave that cluster.
package usage

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// interval gathers a burst of pods into one report.
const interval = time.Second

// ByNode holds the requests of each node's pods, with their number under "pods".
type ByNode map[string]corev1.ResourceList

// Follow publishes the sums once they are known and after each change, until ctx ends or publish fails.
func Follow(ctx context.Context, host kubernetes.Interface, linkID string, publish func(ByNode) error) error {
	changed := make(chan struct{}, 1)
	signal := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	pods, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &corev1.Pod{},
		ListerWatcher: cache.NewFilteredListWatchFromClient(host.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, func(options *metav1.ListOptions) {
			options.FieldSelector = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"
		}),
		Transform: func(object any) (any, error) {
			if pod, ok := object.(*corev1.Pod); ok {
				return demandOf(pod, linkID), nil
			}
			return object, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: signal, UpdateFunc: func(_, now any) { signal(now) }, DeleteFunc: signal},
	})
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running.Go(func() { informer.RunWithContext(ctx) })

	for due := informer.HasSyncedChecker().Done(); ; due = changed {
		select {
		case <-ctx.Done():
			return nil
		case <-due:
		}
		if err := publish(sum(pods.List())); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}

// demand is all that is kept of a pod.
type demand struct {
	metav1.PartialObjectMetadata
	node string
	// requests is nil for a pod of the link's, which its home counts.
	requests corev1.ResourceList
}

func demandOf(pod *corev1.Pod, linkID string) *demand {
	d := &demand{node: pod.Spec.NodeName}
	d.Namespace, d.Name, d.ResourceVersion = pod.Namespace, pod.Name, pod.ResourceVersion
	if pod.Labels[contract.LinkLabel] != linkID || pod.Annotations[contract.HomeUIDAnnotation] == "" {
		d.requests = Of(pod)
	}
	return d
}

func sum(demands []any) ByNode {
	sums := ByNode{}
	for _, item := range demands {
		d := item.(*demand)
		if d.requests == nil {
			continue
		}
		if sums[d.node] == nil {
			sums[d.node] = corev1.ResourceList{}
		}
		Add(sums[d.node], d.requests)
	}
	return sums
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
		total := list[name].DeepCopy()
		total.Add(quantity)
		list[name] = total
	}
}
