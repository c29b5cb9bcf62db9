// Package agent_test measures an External agent between two bare control planes,
// beside a plain client in the same run. The host's node is a stand-in.
package agent_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// The namespaces: one for each apiAccess that is measured, and one that the agent never serves.
const (
	noAccess   = "none"
	homeAccess = "home"
	plain      = "plain"
)

type bench struct {
	home, host *lab.Cluster
	agent      *lab.Process
}

func start(b *testing.B) *bench {
	l := lab.Start(b, lab.Options{Clusters: lab.Named("home", "host")})
	w, dir := &bench{home: l.Cluster("home"), host: l.Cluster("host")}, b.TempDir()
	for _, namespace := range []string{noAccess, homeAccess, plain} {
		Must(b, w.home.CreateNamespace(b.Context(), namespace))
	}
	Must(b, w.host.CreateNamespace(b.Context(), plain))
	w.host.AddStandIn(b, lab.StandIn{Name: "node", ReportPods: true, Capacity: corev1.ResourceList{"pods": resource.MustParse("20000")}})
	Apply(b, l, dir,
		Document("Fleet", "bench", "image: "+lab.ExclaveImage), Document("Cluster", "home", ""), Document("Cluster", "host", ""),
		Document("Peering", "bench", "home: home, hosts: {names: [host]}, agent: {runIn: External}"),
		Document("OffloadPolicy", noAccess, "home: home, namespaces: [none], apiAccess: None"),
		Document("OffloadPolicy", homeAccess, "home: home, namespaces: [home], apiAccess: Home"))
	w.agent = l.StartExclave(b, "agent", dir, "--peering", "bench", "--address", "127.0.0.1", "--webhook-port", "0")
	Await(b, w.home, "", "exclave-host", NodeReady)
	for _, namespace := range []string{noAccess, homeAccess} {
		lab.Eventually(b, "admission", func() error { _, err := create(b.Context(), w.home, namespace, "warm", "exclave-host"); return err })
		Await(b, w.host, namespace, "warm", Exists[corev1.Pod])
	}
	return w
}

func create(ctx context.Context, c *lab.Cluster, namespace, name, node string) (*corev1.Pod, error) {
	return c.Clientset.CoreV1().Pods(namespace).Create(ctx, newPod(name, node), metav1.CreateOptions{})
}

func newPod(name, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": "bench", "tier": "batch"}},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{
			Name: "main", Image: "example.com/team/app:1.2.3", Args: []string{"--serve"}, Env: []corev1.EnvVar{{Name: "MODE", Value: "bench"}},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("1m"), "memory": resource.MustParse("1Mi")}},
		}}},
	}
}

// each works on n pods, sixteen at a time.
func each(b *testing.B, prefix string, n int, work func(name string) error) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range n {
		group.Go(func() error { return work(fmt.Sprint(prefix, i)) })
	}
	Must(b, group.Wait())
}

// await watches a namespace from now on, and gives the time at which n pods have passed a test.
func await(b *testing.B, c *lab.Cluster, namespace string, n int, test func(*corev1.Pod) bool) <-chan time.Time {
	return awaitEach(b, c, namespace, n, test)[0]
}

// awaitEach is await for several tests with one watch, so that timing more costs the API server nothing more.
func awaitEach(b *testing.B, c *lab.Cluster, namespace string, n int, tests ...func(*corev1.Pod) bool) []chan time.Time {
	pods := cache.NewFilteredListWatchFromClient(c.Clientset.CoreV1().RESTClient(), "pods", namespace, func(*metav1.ListOptions) {})
	list, err := c.Clientset.CoreV1().Pods(namespace).List(b.Context(), metav1.ListOptions{Limit: 1})
	Must(b, err)
	changes, err := watchtools.NewRetryWatcherWithContext(b.Context(), list.ResourceVersion, pods)
	Must(b, err)
	done, passed := make([]chan time.Time, len(tests)), make([]map[string]bool, len(tests))
	for i := range tests {
		done[i], passed[i] = make(chan time.Time, 1), map[string]bool{}
	}
	go func() {
		defer changes.Stop()
		left := len(tests)
		for change := range changes.ResultChan() {
			for i, test := range tests {
				if pod, ok := change.Object.(*corev1.Pod); ok && pod.Name != "warm" && len(passed[i]) < n && test(pod) {
					passed[i][pod.Name] = true
					if len(passed[i]) == n {
						done[i] <- time.Now()
						left--
					}
				}
			}
			if left == 0 {
				return
			}
		}
	}()
	return done
}

func BenchmarkAgentStart(b *testing.B) {
	w := start(b)
	median := func(in *lab.Cluster, namespace, node string) float64 {
		var times []time.Duration
		for i := range 51 {
			name := fmt.Sprint("pod-", i)
			arrived, began := await(b, w.host, namespace, 1, func(pod *corev1.Pod) bool { return pod.Name == name }), time.Now()
			_, err := create(b.Context(), in, namespace, name, node)
			Must(b, err)
			times = append(times, (<-arrived).Sub(began))
		}
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	direct := median(w.host, plain, "")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(direct, "direct-ms")
	b.ReportMetric(median(w.home, noAccess, "exclave-host")-direct, "added-ms")
	b.ReportMetric(median(w.home, homeAccess, "exclave-host")-direct, "added-with-token-ms")
}
