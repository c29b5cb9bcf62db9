package agent_test

import (
	"flag"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

var hostNodes = flag.Int("nodes", 2000, "the nodes of the large host, each of which has 25 pods")

// BenchmarkAgentLargeHost gives the host nodes and pods that are not the link's. No relay runs, so the
// External agent sums those pods itself, with the relay's code: one process does the work of both.
func BenchmarkAgentLargeHost(b *testing.B) {
	var small float64
	b.Run("Small", func(b *testing.B) { small = startTenants(b, *hostNodes/100, "Aggregate").churn(b) })
	b.Run("Aggregate", func(b *testing.B) {
		w := startTenants(b, *hostNodes, "Aggregate")
		if large := w.churn(b); small > 0 {
			b.ReportMetric(large/small, "change/small")
		}
		w.relist(b)
		b.ReportMetric(w.mebibytes(b, "VmHWM"), "peak-MiB")
	})
	b.Run("PerNode", func(b *testing.B) {
		w := startTenants(b, *hostNodes, "PerNode")
		// The policy that keeps pods off the nodes of links that do not serve them is tried with each virtual node.
		began := time.Now()
		_, err := create(b.Context(), w.home, "default", "at-home", "")
		Must(b, err)
		b.ReportMetric(time.Since(began).Seconds()*1000, "home-pod-create-ms")
		b.ReportMetric(w.mebibytes(b, "VmHWM"), "peak-MiB")
	})
}

// tenants is a host that others use.
type tenants struct {
	bench
	etcd  *etcd
	nodes int
}

func startTenants(b *testing.B, nodes int, mode string) *tenants {
	l, dir := lab.Start(b, lab.Options{Clusters: lab.Named("home", "host")}), b.TempDir()
	w := &tenants{bench: bench{home: l.Cluster("home"), host: l.Cluster("host")}, etcd: newEtcd(b, l), nodes: nodes}
	Must(b, w.home.CreateNamespace(b.Context(), homeAccess))
	Apply(b, l, dir,
		Document("Fleet", "bench", "image: "+lab.ExclaveImage), Document("Cluster", "home", ""), Document("Cluster", "host", ""),
		Document("Peering", "bench", "home: home, hosts: {names: [host]}, agent: {runIn: External}, nodes: {mode: "+mode+"}"),
		Document("OffloadPolicy", homeAccess, "home: home, namespaces: [home]"))
	w.host.KillAPIServer()
	for i := range nodes {
		w.etcd.put(b, tenantNode(i))
	}
	for i := range nodes * podsPerNode {
		w.etcd.put(b, tenantPod(i, nodes, 0))
	}
	w.etcd.flush(b)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(tenantNode(0).Size())/1000, "stored-KB/node")
	b.ReportMetric(float64(tenantPod(0, nodes, 0).Size())/1000, "stored-KB/pod")
	Must(b, w.host.StartAPIServer(b.Context()))

	began := time.Now()
	w.agent = l.StartExclave(b, "agent", dir, "--peering", "bench", "--address", "127.0.0.1", "--webhook-port", "0")
	w.awaitPods(b, nodes*podsPerNode)
	b.ReportMetric(time.Since(began).Seconds(), "start-s")
	b.ReportMetric(cpuMilliseconds(b, w.agent.PID())/1000, "start-CPU-s")
	b.ReportMetric(w.mebibytes(b, "VmHWM"), "start-peak-MiB")
	b.ReportMetric(w.atRest(b, 6*time.Second), "rest-CPU-ms/s")
	b.ReportMetric(w.mebibytes(b, "VmRSS"), "rest-MiB")
	return w
}

// awaitPods waits until the virtual nodes offer all the host's room but for that many pods.
func (w *tenants) awaitPods(b *testing.B, pods int) {
	lab.Within(b, 5*time.Minute, "the host's pods to be counted", func() error {
		nodes, err := w.home.Clientset.CoreV1().Nodes().List(b.Context(), metav1.ListOptions{ResourceVersion: "0", LabelSelector: contract.LinkLabel})
		Must(b, err)
		var room int64
		for _, node := range nodes.Items {
			room += node.Status.Allocatable.Pods().Value()
		}
		return Want(room == int64(w.nodes*roomPerNode-pods), "there is room for %d", room)
	})
}

// churn changes others' pods at a steady rate, and returns the agent's processor time for each change beyond its time at rest.
// Half of the changes are to what a pod asks for, and half to its status alone.
func (w *tenants) churn(b *testing.B) float64 {
	const batches, batch, pace = 200, 20, 50 * time.Millisecond
	pods := w.nodes * podsPerNode
	rest := w.atRest(b, 4*time.Second)
	began, before, tick := time.Now(), cpuMilliseconds(b, w.agent.PID()), time.Tick(pace)
	for i := range batches * batch {
		pod := tenantPod(i*7%pods, w.nodes, i%2*(1+i/pods))
		pod.Status.ContainerStatuses[0].RestartCount = int32(i + 1)
		w.etcd.put(b, pod)
		if i%batch == batch-1 {
			w.etcd.flush(b)
			<-tick
		}
	}
	w.finish(b, 0)
	w.awaitPods(b, pods-1)
	each := (cpuMilliseconds(b, w.agent.PID()) - before - rest*time.Since(began).Seconds()) / (batches * batch)
	b.ReportMetric(each*1000, "CPU-µs/change")
	return each
}

func (w *tenants) finish(b *testing.B, i int) {
	pod := tenantPod(i, w.nodes, 0)
	pod.Status.Phase = corev1.PodSucceeded
	w.etcd.put(b, pod)
	w.etcd.flush(b)
}

// relist ends a pod while the API server is down. One that starts has no history, so the agent can learn of that only from a new list.
func (w *tenants) relist(b *testing.B) {
	w.host.KillAPIServer()
	for i := range w.nodes { // Each has reported since the last list.
		w.etcd.put(b, tenantNode(i))
	}
	w.finish(b, 1)
	Must(b, w.host.StartAPIServer(b.Context()))
	w.awaitPods(b, w.nodes*podsPerNode-2)
}
