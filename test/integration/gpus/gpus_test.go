// Package gpus_test follows docs/gpus.md between control planes with real schedulers.
// Their nodes and their autoscaler are stand-ins, so no container runs.
package gpus_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

const (
	gpu, tpu = "nvidia.com/gpu", "google.com/tpu"
	// The pool h100 of spot has an autoscaler, and its pool a100 is out of stock.
	inStock, outOfStock = "exclave-spot-h100", "exclave-spot-a100"
)

// world is a home, a host with no nodes, and a host with one.
type world struct {
	*lab.Lab
	home, spot, reserved *lab.Cluster
	dir                  string
}

func TestBurstingToGPUs(t *testing.T) {
	few := []string{"--controllers=job,statefulset,serviceaccount,resourcequota,nodelifecycle,garbagecollector,root-ca-cert-publisher"}
	var clusters []lab.Spec
	for _, name := range []string{"home", "spot", "reserved"} {
		clusters = append(clusters, lab.Spec{Name: name, Controllers: true, Scheduler: true, ControllerFlags: few})
	}
	l := lab.Start(t, lab.Options{Clusters: clusters})
	w := &world{Lab: l, home: l.Cluster("home"), spot: l.Cluster("spot"), reserved: l.Cluster("reserved"), dir: t.TempDir()}
	for _, namespace := range []string{"train", "burst", "ranked"} {
		Must(t, w.home.CreateNamespace(t.Context(), namespace))
	}
	w.reserved.AddStandIn(t, lab.StandIn{Name: "reserved-1", ReportPods: true, Labels: map[string]string{"gpu": "a100"}, Capacity: corev1.ResourceList{
		gpu: resource.MustParse("8"), tpu: resource.MustParse("1"),
	}})
	pool := func(model string) string {
		return fmt.Sprintf("{name: %[1]s, selector: {matchLabels: {gpu: %[1]s}}, elastic: {nodeCapacity: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 4}, maxNodes: 2}}", model)
	}
	Apply(t, l, w.dir,
		Document("Fleet", "test", "image: "+lab.ExclaveImage), Document("Cluster", "home", ""), Document("Cluster", "spot", ""),
		Document("Cluster", "reserved", "hosting: {priorityClasses: [urgent, absent]}"),
		Document("Peering", "spot", "home: home, hosts: {names: [spot]}, agent: {runIn: External}, quota: {nvidia.com/gpu: 6},"+
			" nodes: {mode: Pool, pools: ["+pool("h100")+", "+pool("a100")+"]}"),
		Document("Peering", "reserved", "home: home, hosts: {names: [reserved]}, agent: {runIn: External}"),
		Document("OffloadPolicy", "train", "home: home, namespaces: [train], hosts: {names: [spot]}, placement: HostsOnly"),
		Document("OffloadPolicy", "burst", "home: home, namespaces: [burst], placement: HostsOnly,"+
			" preferHosts: [{names: [spot]}, {names: [reserved]}], waitForRoom: 4s, keepTogether: [batch.kubernetes.io/job-name]"),
		Document("OffloadPolicy", "ranked", "home: home, namespaces: [ranked], hosts: {names: [reserved]}, placement: HostsOnly"))
	for _, peering := range []string{"spot", "reserved"} {
		l.StartExclave(t, "agent", w.dir, "--peering", peering, "--address", "127.0.0.1", "--webhook-port", fmt.Sprint(lab.FreePorts(1)[0]))
	}
	for _, node := range []string{inStock, outOfStock, "exclave-reserved"} {
		Await(t, w.home, "", node, NodeReady)
	}
	AwaitSteering(t, w.home, "train")

	t.Run("a host with no nodes asks for none", w.atZero)
	lab.Together(t, map[string]func(*testing.T){
		// These two share spot's quota.
		"elastic": func(t *testing.T) {
			t.Run("a stock-out spills", w.stockOut)
			t.Run("from no nodes to a pod and back", w.fromZero)
		},
		"priority": w.priority,
	})
	t.Run("the relay stays on a system node", w.standingNode)
}

// trainer is the spec of a pod that asks for GPUs of one model.
func trainer(model string, gpus int) string {
	return fmt.Sprintf("restartPolicy: Never, nodeSelector: {gpu: %s}, tolerations: [{key: nvidia.com/gpu, operator: Exists}],"+
		" containers: [{name: main, image: app:1, resources: {limits: {nvidia.com/gpu: %d}}}]", model, gpus)
}

func pod(namespace, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s}, spec: {%s}}\n", namespace, name, spec)
}
