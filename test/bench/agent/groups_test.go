package agent_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

const (
	groupHosts, groupSize = 10, 8
	training              = "training"
	gpu                   = "nvidia.com/gpu"
)

// BenchmarkGroups times the same Jobs with and without keepTogether, each time in new clusters. The hosts
// are real API servers with real schedulers. Their nodes are stand-ins, with barely more GPUs than the burst asks for.
func BenchmarkGroups(b *testing.B) {
	var ungrouped float64
	b.Run("Ungrouped", func(b *testing.B) { ungrouped, _ = startHosts(b, "").placeJobs(b) })
	b.Run("Grouped", func(b *testing.B) {
		rate, split := startHosts(b, ", keepTogether: ["+batchv1.JobNameLabel+"]").placeJobs(b)
		if split > 0 {
			b.Errorf("%d groups were split", split)
		}
		if ungrouped > 0 {
			b.ReportMetric(rate/ungrouped, "grouped/ungrouped")
		}
	})
}

type manyHosts struct {
	bench
	hosts []*lab.Cluster
}

func startHosts(b *testing.B, policy string) *manyHosts {
	specs := []lab.Spec{{Name: "home", Scheduler: true, Controllers: true, ControllerFlags: []string{"--controllers=job,serviceaccount,nodelifecycle"}}}
	documents := []string{
		Document("Fleet", "bench", "image: "+lab.ExclaveImage), Document("Cluster", "home", ""),
		Document("Peering", "bench", "home: home, hosts: {}, agent: {runIn: External, replicas: 1}"),
		Document("OffloadPolicy", training, "home: home, namespaces: [training], placement: HostsOnly, apiAccess: None"+policy),
	}
	for i := range groupHosts {
		name := fmt.Sprint("host-", i)
		specs, documents = append(specs, lab.Spec{Name: name, Scheduler: true}), append(documents, Document("Cluster", name, ""))
	}
	l, dir := lab.Start(b, lab.Options{Clusters: specs}), b.TempDir()
	w := &manyHosts{bench: bench{home: l.Cluster("home")}, hosts: l.Clusters[1:]}
	Must(b, w.home.CreateNamespace(b.Context(), training))
	for _, host := range w.hosts {
		for i := range *burstPods/groupSize/groupHosts + 1 {
			// No controller in a host looks at a node's Lease.
			stopRenewing := host.AddStandIn(b, lab.StandIn{Name: fmt.Sprint("node-", i), Capacity: corev1.ResourceList{gpu: *resource.NewQuantity(groupSize, resource.DecimalSI)}})
			stopRenewing()
		}
	}
	Apply(b, l, dir, documents...)
	w.agent = l.StartExclave(b, "agent", dir, "--peering", "bench", "--address", "127.0.0.1", "--webhook-port", fmt.Sprint(lab.FreePorts(1)[0]))
	for _, host := range w.hosts {
		Await(b, w.home, "", "exclave-"+host.Name, func(node *corev1.Node) error {
			return errors.Join(NodeReady(node), Want(len(node.Spec.Taints) == 1, "it has the taints %v", node.Spec.Taints))
		})
	}
	AwaitSteering(b, w.home, training)
	return w
}

// placeJobs returns the pods a second from the first Job until every pod has a node at home and in its host, and how many Jobs span hosts.
func (w *manyHosts) placeJobs(b *testing.B) (rate float64, split int) {
	jobs := *burstPods / groupSize
	n := jobs * groupSize
	placed := await(b, w.home, training, n, func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName != "" && pod.Annotations[contract.HostNodeAnnotation] != ""
	})
	began := time.Now()
	each(b, "job-", jobs, func(name string) error {
		spec := newPod("", "").Spec
		spec.RestartPolicy, spec.Containers[0].Resources.Limits = corev1.RestartPolicyNever, corev1.ResourceList{gpu: resource.MustParse("1")}
		_, err := w.home.Clientset.BatchV1().Jobs(training).Create(b.Context(), &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       batchv1.JobSpec{Parallelism: new(int32(groupSize)), Completions: new(int32(groupSize)), Template: corev1.PodTemplateSpec{Spec: spec}},
		}, metav1.CreateOptions{})
		return err
	})
	rate = float64(n) / w.when(b, placed, 3*n).Sub(began).Seconds()

	nodesOf := map[string]sets.Set[string]{}
	for _, pod := range Pods(b, w.home, training, "") {
		job := pod.Labels[batchv1.JobNameLabel]
		nodesOf[job] = sets.New(pod.Spec.NodeName).Union(nodesOf[job])
	}
	for _, nodes := range nodesOf {
		if nodes.Len() > 1 {
			split++
		}
	}
	requests := len(w.home.Audit(b, began).Writes())
	for _, host := range w.hosts {
		requests += len(host.Audit(b, began).Writes())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rate, "pods/s")
	b.ReportMetric(float64(requests)/float64(n), "writes/pod")
	b.ReportMetric(float64(split), "split-jobs")
	return rate, split
}
