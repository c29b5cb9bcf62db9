package report

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/must"
)

func list(t *testing.T, text string) (l corev1.ResourceList) {
	must.Succeed(t, yaml.Unmarshal([]byte(text), &l))
	return l
}

func encode[T any](t *testing.T, value T) string {
	text, err := json.Marshal(value)
	must.Succeed(t, err)
	return strings.ReplaceAll(string(text), `"`, "")
}

func TestRequestsAgainstQuotaAndCapacity(t *testing.T) {
	const asks = "containers: [{name: main, resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: 1, memory: 2Gi}}}]"
	tally := Tally{
		Scope:  Scope{Nodes: []string{"exclave-east"}, Namespaces: []string{"idle", "ml"}},
		Claims: map[string]corev1.ResourceList{"idle": list(t, "{storage: 10Gi}")},
		Quota:  list(t, "{cpu: 8, requests.cpu: 6, limits.memory: 8Gi, count/pods: 10, requests.storage: 1Ti, services: 5, count/jobs.batch: 1, gold.storageclass.storage.k8s.io/requests.storage: 1Gi}"),
	}
	for _, status := range []string{wasMade + "phase: Running", wasMade + "phase: Running", wasMade, wasMade + "phase: Succeeded", heldUp("OverQuota", "")} {
		tally.Pods = append(tally.Pods, new(parse(t, "", bound+asks, status)))
	}
	usage := Count(tally)
	if got, want := encode(t, usage.Namespaces), "[{name:idle,pods:{running:0,waiting:0,unplaced:0},requested:{storage:10Gi}},"+
		"{name:ml,pods:{running:2,waiting:2,unplaced:0,reasons:[{state:Waiting,reason:OverQuota,pods:1},{state:Waiting,reason:Starting,pods:1}]},"+
		"requested:{cpu:1500m,limits.memory:6Gi,memory:3Gi,pods:3}}]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	node := &corev1.Node{Status: corev1.NodeStatus{Allocatable: list(t, "{cpu: 6, memory: 16Gi, pods: 4, nvidia.com/gpu: 2, example.com/none: 0, hugepages-2Mi: 0}")}}
	if got, want := encode(t, Resources(usage.Requested, tally.Quota, []*corev1.Node{node, node})), "[{name:cpu,requested:1500m,quota:6,capacity:6},"+
		"{name:limits.memory,requested:6Gi,quota:8Gi},{name:memory,requested:3Gi,capacity:32Gi},{name:nvidia.com/gpu,requested:0,capacity:4},"+
		"{name:pods,requested:3,quota:10,capacity:8},{name:storage,requested:10Gi,quota:1Ti}]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// Pods and hosts choose reasons, messages and the names of resources.
func TestTenThousandPodsMakeASmallSteadyReport(t *testing.T) {
	const pods, namespaces = 10_000, 500
	random := rand.New(rand.NewPCG(1, 2))
	tally := Tally{Scope: Scope{Nodes: []string{"exclave-east"}}}
	for i := range namespaces {
		tally.Scope.Namespaces = append(tally.Scope.Namespaces, fmt.Sprintf("team-%03d", i))
	}
	var shapes []Requests
	for i := range 100 {
		shapes = append(shapes, requestsOf(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			"memory": resource.MustParse([]string{"1Gi", "1024k"}[i%2]), corev1.ResourceName(fmt.Sprint("example.com/device-", i)): resource.MustParse("1"),
		}}}}}}))
	}
	long := strings.Repeat("é", 5000)
	for i := range pods {
		tally.Pods = append(tally.Pods, &Pod{InHost: true, Requests: shapes[random.IntN(len(shapes))], PodReport: contract.PodReport{
			Namespace: tally.Scope.Namespaces[random.IntN(namespaces)], Name: fmt.Sprint("pod-", i), Node: "exclave-east", Since: time.Unix(random.Int64N(100), 0),
			State:  []contract.PodState{contract.PodRunning, contract.PodWaiting}[random.IntN(2)],
			Reason: []string{"not <a> word", fmt.Sprint("Reason", random.IntN(1000))}[random.IntN(2)], Message: long,
		}})
	}
	usage := Count(tally)
	byReason, byNamespace := 0, 0
	for _, count := range usage.Pods.Reasons {
		byReason += count.Pods
	}
	for _, namespace := range usage.Namespaces {
		byNamespace += namespace.Pods.Running + namespace.Pods.Waiting
	}
	if byReason != usage.Pods.Waiting || byNamespace != pods || usage.Requested.Pods().Value() != pods {
		t.Errorf("%d by reason, and %d by namespace, in %+v", byReason, byNamespace, usage.Usage)
	}
	stored := encode(t, Abridged(usage, 200))
	if len(usage.Pods.Reasons) != maxReasons+1 || len(usage.Requested) != maxResources || len(stored) > 200<<10 || strings.Contains(stored, "word") {
		t.Errorf("it takes %d bytes, with %+v", len(stored), usage.Usage)
	}
	random.Shuffle(pods, func(i, j int) { tally.Pods[i], tally.Pods[j] = tally.Pods[j], tally.Pods[i] })
	if !reflect.DeepEqual(Count(tally), usage) {
		t.Error("the same pods in another order give another report, which would be a write")
	}
}

func TestAStoredReportQuotesNoValueOfAPod(t *testing.T) {
	tally := Tally{Scope: Scope{Nodes: []string{"exclave-east"}, Namespaces: []string{"ml"}}}
	for _, status := range []string{
		heldUp("RefusedByHost", "TOKEN=hunter2 is not allowed; remove hunter2"),
		heldUp("NotCreated", "cannot make the pod in east: the webhook fails on TOKEN=hunter2"),
		wasMade + "containerStatuses: [{name: main, state: {waiting: {reason: InvalidImageName, message: 'hunter2@registry'}}}]",
		wasMade + "reason: SomePlugin, message: hunter2",
	} {
		pod := parse(t, "", bound, status)
		tally.Pods = append(tally.Pods, &pod)
		if !strings.Contains(pod.Message, "hunter2") {
			t.Errorf("whoever reads the pod should get its message: %+v", pod)
		}
	}
	if usage := Count(tally); len(usage.Waiting) != 4 || strings.Contains(encode(t, usage), "hunter2") || !strings.Contains(encode(t, usage), "correct the image's name") {
		t.Errorf("it stores %s", encode(t, usage))
	}
}
