// Package placer_test places pods over two hosts, each with an agent of its own. Every scheduler and
// controller is real, and the nodes are stand-ins. Each scenario asks for a resource that no other does.
package placer_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

type world struct {
	*lab.Lab
	home, east, west *lab.Cluster
	dir              string
	agents           map[string]*lab.Process
}

// policies holds the terms of the policy of each namespace.
func policies() map[string]string {
	const eastFirst = "preferHosts: [{names: [east]}]"
	return map[string]string{
		"any":    "placement: HostsOnly, keepTogether: [job]",
		"ranked": "placement: HostsOnly, preferHosts: [{matchLabels: {owned: 'yes'}}, {names: [east]}]",
		"hasty":  "placement: HostsOnly, waitForRoom: 2s, keepTogether: [job], " + eastFirst,
		"either": "placement: HomeOrHosts, waitForRoom: 2s, " + eastFirst,
		"burst":  "placement: PreferHome",
		"single": "placement: HostsOnly, hosts: {names: [west]}, waitForRoom: 1s",
		"leaves": "placement: HostsOnly",
	}
}

func (w *world) apply(t *testing.T, policies map[string]string) {
	documents := []string{
		Document("Fleet", "test", "image: "+lab.ExclaveImage), Document("Cluster", "home", ""), Document("Cluster", "east", ""),
		strings.Replace(Document("Cluster", "west", ""), "name: west", "name: west, labels: {owned: 'yes'}", 1),
		Document("Peering", "east", "home: home, hosts: {names: [east]}, agent: {runIn: External}, quota: {example.com/capped: 1}"),
		Document("Peering", "west", "home: home, hosts: {names: [west]}, agent: {runIn: External},"+
			" nodes: {elastic: {maxNodes: 9, nodeCapacity: {cpu: 8, memory: 32Gi, example.com/scarce: 1}}}"),
	}
	for _, name := range slices.Sorted(maps.Keys(policies)) {
		documents = append(documents, Document("OffloadPolicy", name, fmt.Sprintf("home: home, namespaces: [%s], %s", name, policies[name])))
	}
	Apply(t, w.Lab, w.dir, documents...)
}

func (w *world) start(t *testing.T, peering string) {
	w.agents[peering] = w.StartExclave(t, "agent", w.dir, "--peering", peering, "--address", "127.0.0.1", "--webhook-port", fmt.Sprint(lab.FreePorts(1)[0]))
}

func addNode(t *testing.T, c *lab.Cluster, name string, amounts map[string]int64) {
	capacity := corev1.ResourceList{}
	for name, amount := range amounts {
		capacity[corev1.ResourceName("example.com/"+name)] = *resource.NewQuantity(amount, resource.DecimalSI)
	}
	c.AddStandIn(t, lab.StandIn{Name: name, ReportPods: true, Capacity: capacity})
}

func TestPlacer(t *testing.T) {
	l := lab.Start(t, lab.Options{Clusters: []lab.Spec{
		{Name: "home", Controllers: true, Scheduler: true}, {Name: "east", Controllers: true, Scheduler: true}, {Name: "west", Controllers: true, Scheduler: true},
	}})
	w := &world{Lab: l, home: l.Cluster("home"), east: l.Cluster("east"), west: l.Cluster("west"), dir: t.TempDir(), agents: map[string]*lab.Process{}}
	for namespace := range policies() {
		must.Succeed(t, w.home.CreateNamespace(t.Context(), namespace))
	}
	w.home.Apply(t, podGroupCRD)
	addNode(t, w.home, "home-1", map[string]int64{"near": 2})
	addNode(t, w.east, "east-1", map[string]int64{"split": 2, "rank": 2, "gang": 2, "port": 4, "near": 8, "apart": 2, "capped": 4, "scarce": 1, "urgent": 1, "member": 3})
	addNode(t, w.east, "east-2", map[string]int64{"split": 2, "gang": 2})
	addNode(t, w.west, "west-1", map[string]int64{"split": 3, "rank": 2, "gang": 2, "port": 4, "apart": 2, "capped": 1, "crumb": 1, "member": 2})
	addNode(t, w.west, "west-2", map[string]int64{"gang": 2, "crumb": 1})
	w.apply(t, policies())
	for _, host := range []string{"east", "west"} {
		w.start(t, host)
	}
	for host := range w.agents {
		Await(t, w.home, "", "exclave-"+host, NodeReady)
		Await(t, w.home, "", "exclave-"+host, func(node *corev1.Node) error {
			_, published := contract.RoomOf(node)
			return Want(published && len(node.Spec.Taints) == 1, "it has %v and %v", node.Annotations, node.Spec.Taints)
		})
	}
	AwaitSteering(t, w.home, "any")

	t.Run("pods", func(t *testing.T) {
		lab.Together(t, map[string]func(*testing.T){
			"go where one node fits or say why they wait": w.fragmentation,
			"fill hosts in order and go by priority":      w.order,
			"stay within a quota":                         w.quota,
			"fill home first":                             w.preferHome,
			"keep the home scheduler's rules":             w.antiAffinity,
			"preempt lower ones":                          w.preemption,
			"of two Jobs fill a host each":                w.gangs,
			"wait for all of their PodGroup":              w.podGroup,
			"leave a host that does not schedule them":    w.spill,
			"leave a host that does not grow":             w.stockOut,
		})
	})
	t.Run("a pod with no choice has no gate and waits without failing", w.noChoice)
	t.Run("a pod outlasts its placer and its policy", func(part *testing.T) { w.outlasts(part, t) })
}

// spec is YAML for the spec of a pod that asks for one of the scenarios' resources.
func spec(asks, more string) string {
	return fmt.Sprintf("{restartPolicy: Never, containers: [{name: main, image: 'app:1', resources: {limits: {example.com/%s}}}], %s}", asks, more)
}

func pod(namespace, name, metadata, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, %s}, spec: %s}\n", namespace, name, metadata, spec)
}

// job may not fail at all. Its pods have the label "of", and any others given.
func job(namespace, name string, pods int, labels, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, metadata: {namespace: %s, name: %s}, spec: {parallelism: %d, completions: %[3]d, backoffLimit: 0,"+
		" template: {metadata: {labels: {of: %[2]s, %[4]s}}, spec: %[5]s}}}\n", namespace, name, pods, labels, spec)
}

// places waits until as many of some pods are Ready on each node as one of the wants says, with "-" for those that say why they wait.
func (w *world) places(t *testing.T, namespace, selector string, wants ...string) (got string) {
	t.Helper()
	lab.Eventually(t, fmt.Sprintf("%s/%s to be at one of %q", namespace, selector, wants), func() error {
		var places, details []string
		for _, p := range Pods(t, w.home, namespace, selector) {
			switch {
			case Ready(&p) == nil:
				places = append(places, strings.TrimPrefix(p.Spec.NodeName, "exclave-"))
			case waits("NoRoom")(&p) == nil:
				places, details = append(places, "-"), append(details, p.Status.Message)
			default:
				places, details = append(places, "?"), append(details, fmt.Sprint(p.Name, p.Annotations, p.Status))
			}
		}
		slices.Sort(places)
		got = strings.Join(places, " ")
		return Want(slices.Contains(wants, got), "they are at %q: %s", got, details)
	})
	return got
}

func waits(reason string) func(*corev1.Pod) error {
	return func(p *corev1.Pod) error {
		says := slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == contract.Offloaded && c.Reason == reason })
		return Want(says && p.Spec.NodeName == "", "it is on %q with %v: %+v", p.Spec.NodeName, p.Annotations, p.Status)
	}
}

func (w *world) remove(t *testing.T, namespace string, what ...string) {
	w.home.Kubectl(t, append([]string{"delete", "--wait=false", "-n", namespace}, what...)...).OK(t)
}

const podGroupCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podgroups.scheduling.volcano.sh}
spec:
  group: scheduling.volcano.sh
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups}
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`
