package services_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// endpoints starts pods one by one. Both times run from the moment at which a watch of
// the pod's own cluster shows it Ready, to that at which a watch shows its ready endpoint.
func endpoints(b *testing.B, home *lab.Cluster, namespace, runs string, own, other *lab.Cluster) {
	const rounds = 9
	ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer cancel()
	// arrivals sends the time at which the number of ready endpoints first reaches each of 1, 2, 3...
	arrivals := func(c *lab.Cluster) <-chan time.Time {
		changes, err := c.Clientset.DiscoveryV1().EndpointSlices(namespace).Watch(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + runs, ResourceVersion: "0"})
		must.Succeed(b, err)
		times, ready := make(chan time.Time, rounds), map[string]int{}
		watchers.Go(func() {
			defer close(times)
			most := 0
			for change := range changes.ResultChan() {
				if slice, ok := change.Object.(*discoveryv1.EndpointSlice); ok {
					ready[slice.Name] = countReady(slice, change.Type)
				}
				for ; most < sum(ready); most++ {
					times <- time.Now()
				}
			}
		})
		return times
	}
	Create(b, home, service(namespace, runs))
	inOwn, inOther := arrivals(own), arrivals(other)
	var ownTimes, otherTimes []time.Duration
	for i := range rounds {
		name := fmt.Sprintf("%s-%d", runs, i)
		start := startPod(ctx, b, home, own, namespace, name, runs)
		ownTimes, otherTimes = append(ownTimes, (<-inOwn).Sub(start)), append(otherTimes, (<-inOther).Sub(start))
		must.Succeed(b, ctx.Err())
	}
	b.ReportMetric(median(ownTimes).Seconds()*1000, "own-ms")
	b.ReportMetric(median(otherTimes).Seconds()*1000, "other-ms")
	b.ReportMetric(median(otherTimes).Seconds()/median(ownTimes).Seconds(), "other/own")
	b.ReportMetric(0, "ns/op")
}

// startPod returns when the pod was seen to be Ready.
func startPod(ctx context.Context, b *testing.B, home, own *lab.Cluster, namespace, name, runs string) time.Time {
	changes, err := own.Clientset.CoreV1().Pods(namespace).Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name, ResourceVersion: "0"})
	must.Succeed(b, err)
	defer changes.Stop()
	object := &corev1.Pod{}
	must.Succeed(b, yaml.Unmarshal([]byte(pod(namespace, name, runs, runs, "true")), object))
	must.Succeed(b, home.Client.Create(ctx, object))
	for change := range changes.ResultChan() {
		if pod, ok := change.Object.(*corev1.Pod); ok && Ready(pod) == nil {
			return time.Now()
		}
	}
	b.Fatalf("%s did not become Ready", name)
	return time.Time{}
}

func countReady(slice *discoveryv1.EndpointSlice, change watch.EventType) (n int) {
	for _, e := range slice.Endpoints {
		if change != watch.Deleted && e.Conditions.Ready != nil && *e.Conditions.Ready {
			n++
		}
	}
	return n
}

func sum(counts map[string]int) (n int) {
	for _, count := range counts {
		n += count
	}
	return n
}
