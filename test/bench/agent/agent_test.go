// Package agent_test measures an External agent between two bare control planes,
// beside a plain client in the same run. The host's node is a stand-in.
package agent_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

var (
	burstPods = flag.Int("burst", 1000, "the pods in a burst")
	heldPods  = flag.Int("held", 5000, "the pods that the agent holds")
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
	w.host.AddStandIn(b, lab.StandIn{Name: "node", ReportPods: true, Capacity: corev1.ResourceList{"pods": resource.MustParse("10000")}})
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
func each(b *testing.B, n int, work func(name string) error) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range n {
		group.Go(func() error { return work(fmt.Sprint("pod-", i)) })
	}
	Must(b, group.Wait())
}

// await watches a namespace from now on, and gives the time at which n pods have passed a test.
func await(b *testing.B, c *lab.Cluster, namespace string, n int, test func(*corev1.Pod) bool) <-chan time.Time {
	pods := cache.NewFilteredListWatchFromClient(c.Clientset.CoreV1().RESTClient(), "pods", namespace, func(*metav1.ListOptions) {})
	list, err := c.Clientset.CoreV1().Pods(namespace).List(b.Context(), metav1.ListOptions{Limit: 1})
	Must(b, err)
	changes, err := watchtools.NewRetryWatcherWithContext(b.Context(), list.ResourceVersion, pods)
	Must(b, err)
	done := make(chan time.Time, 1)
	go func() {
		defer changes.Stop()
		passed := map[string]bool{}
		for change := range changes.ResultChan() {
			if pod, ok := change.Object.(*corev1.Pod); ok && pod.Name != "warm" && test(pod) {
				if passed[pod.Name] = true; len(passed) == n {
					done <- time.Now()
					return
				}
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
	b.ReportMetric(direct, "direct-ms")
	b.ReportMetric(median(w.home, noAccess, "exclave-host")-direct, "added-ms")
	b.ReportMetric(median(w.home, homeAccess, "exclave-host")-direct, "added-with-token-ms")
}

// BenchmarkAgentBurst times pods from their creation at home until the last write for them.
func BenchmarkAgentBurst(b *testing.B) {
	for _, namespace := range []string{noAccess, homeAccess} {
		b.Run("apiAccess="+namespace, func(b *testing.B) {
			w, n := start(b), *burstPods
			recorded := func(pod *corev1.Pod) bool { return len(pod.Finalizers) == 0 }
			rate := func(done <-chan time.Time, began time.Time) float64 {
				return float64(n) / (<-done).Sub(began).Seconds()
			}

			done, began := await(b, w.host, plain, n, func(pod *corev1.Pod) bool { return pod.Labels["recorded"] != "" }), time.Now()
			each(b, n, func(name string) error { return w.sameWrites(b.Context(), name, namespace == homeAccess) })
			plainRate := rate(done, began)

			arrived := await(b, w.host, namespace, n, func(*corev1.Pod) bool { return true })
			done, began = await(b, w.host, namespace, n, recorded), time.Now()
			each(b, n, func(name string) error {
				_, err := create(b.Context(), w.home, namespace, name, "exclave-host")
				return err
			})
			arrivalRate := rate(arrived, began)
			b.ReportMetric(plainRate, "plain-pods/s")
			b.ReportMetric(arrivalRate, "arriving-pods/s")
			b.ReportMetric(arrivalRate/plainRate, "arriving/plain")
			b.ReportMetric(rate(done, began)/plainRate, "recorded/plain")
		})
	}
}

// sameWrites does for one pod what a user and the agent do, as an administrator whom no policy checks.
func (w *bench) sameWrites(ctx context.Context, name string, token bool) error {
	home, err := create(ctx, w.home, plain, name, "elsewhere")
	if err != nil {
		return err
	}
	if token {
		answer, err := w.home.Clientset.CoreV1().ServiceAccounts(plain).CreateToken(ctx, "default", &authenticationv1.TokenRequest{
			Spec: authenticationv1.TokenRequestSpec{BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: name, UID: home.UID}},
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: map[string]string{"token": answer.Status.Token}}
		if _, err := w.host.Clientset.CoreV1().Secrets(plain).Create(ctx, secret, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if _, err := create(ctx, w.host, plain, name, ""); err != nil {
		return err
	}
	home.Status.Conditions = []corev1.PodCondition{{Type: "example.com/Made", Status: corev1.ConditionTrue}}
	if _, err := w.home.Clientset.CoreV1().Pods(plain).UpdateStatus(ctx, home, metav1.UpdateOptions{}); err != nil {
		return err
	}
	_, err = w.host.Clientset.CoreV1().Pods(plain).Patch(ctx, name, types.StrategicMergePatchType, []byte(`{"metadata":{"labels":{"recorded":"yes"}}}`), metav1.PatchOptions{})
	return err
}

func BenchmarkAgentMemory(b *testing.B) {
	w, n := start(b), *heldPods
	idle := w.mebibytes(b, "VmRSS")
	made := await(b, w.host, homeAccess, n, func(pod *corev1.Pod) bool { return len(pod.Finalizers) == 0 })
	ready := await(b, w.home, homeAccess, n, func(pod *corev1.Pod) bool { return Ready(pod) == nil })
	each(b, n, func(name string) error {
		// Admission adds this label when only one link can serve a pod. Without it, each
		// token request is checked against every pod that has yet to cross.
		pod := newPod(name, "exclave-host")
		pod.Labels["exclave.dev/served-by"] = "home-to-host"
		_, err := w.home.Clientset.CoreV1().Pods(homeAccess).Create(b.Context(), pod, metav1.CreateOptions{})
		return err
	})
	<-made
	each(b, n, func(name string) error {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: name}, Target: corev1.ObjectReference{Kind: "Node", Name: "node"}}
		return w.host.Clientset.CoreV1().Pods(homeAccess).Bind(b.Context(), binding, metav1.CreateOptions{})
	})
	since := <-ready
	time.Sleep(10 * time.Second)
	writes := append(w.home.Audit(b, since), w.host.Audit(b, since)...).Writes()
	b.ReportMetric(float64(len(writes)-len(writes.To("leases", "nodes"))), "other-writes-at-rest")
	b.ReportMetric(idle, "idle-MiB")
	b.ReportMetric(w.mebibytes(b, "VmRSS"), "held-MiB")
	b.ReportMetric(w.mebibytes(b, "VmHWM"), "peak-MiB")
}

func (w *bench) mebibytes(b *testing.B, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.agent.PID()))
	if err != nil {
		b.Skip("memory is read from Linux's /proc")
	}
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 64)
	Must(b, err)
	return kibibytes / 1024
}
