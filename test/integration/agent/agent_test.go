// Package agent_test runs External agents between control planes. Their hosts have
// stand-in nodes, so no container runs, and the tests play the kubelet where it matters.
package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// world is a home and a tenant whose pods the host schedules, which both borrow from east. The home also borrows from west.
type world struct {
	*lab.Lab
	home, tenant, east, west *lab.Cluster
	dir                      string
	agent                    *lab.Process
	// metrics is the address of that agent's.
	metrics string
	// older holds the UIDs of the nodes that were there before the fleet.
	older []types.UID
}

const eastNode = "exclave-east"

func (w *world) apply(t *testing.T, nodes string, more ...string) {
	t.Helper()
	Apply(t, w.Lab, w.dir, w.documents(nodes, more...)...)
}

func (*world) documents(nodes string, more ...string) []string {
	return slices.Concat(more, sharingPolicies(), []string{
		Document("Fleet", "test", "image: "+lab.ExclaveImage),
		Document("Cluster", "home", ""), Document("Cluster", "tenant", ""), Document("Cluster", "east", ""), Document("Cluster", "west", ""),
		Document("Peering", "main", "home: home, hosts: {names: [east]}, agent: {runIn: External}, quota: {cpu: 12, example.com/fpga: 2}, nodes: "+nodes),
		Document("Peering", "tenant", "home: tenant, hosts: {names: [east]}, agent: {runIn: External}, scheduling: Host, nodes: {mode: PerNode, keepNames: true}"),
		Document("Peering", "west", "home: home, hosts: {names: [west]}, agent: {runIn: External}"),
		Document("OffloadPolicy", "spread", "home: home, namespaces: [spread]"),
		Document("OffloadPolicy", "teams", "home: home, namespaces: ['team-*'], hosts: {names: [east]}, placement: HostsOnly"),
		Document("OffloadPolicy", "apps", "home: home, namespaces: [apps, figures, quota-a, quota-b], hosts: {names: [east]}, placement: HostsOnly, podSelector: {matchExpressions: [{key: stay, operator: DoesNotExist}]}"),
		Document("OffloadPolicy", "kept", "home: home, namespaces: [kept], hosts: {names: [east]}, placement: HostsOnly, onDisconnect: Keep, apiAccess: Host"),
		Document("OffloadPolicy", "gangs", "home: home, namespaces: [gangs], hosts: {names: [east]}, placement: HostsOnly, namespaceMapping: Prefixed, apiAccess: None, hostSchedulerName: volcano,"+
			" reflect: [{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, resource: podgroups}]"),
		Document("OffloadPolicy", "tenant", "home: tenant, namespaces: [web], placement: HostsOnly, namespaceMapping: Prefixed, podSelector: {matchExpressions: [{key: stay, operator: DoesNotExist}]}"),
	})
}

func (w *world) start(t *testing.T, peering string, flags ...string) *lab.Process {
	return w.StartExclave(t, append([]string{"agent", w.dir, "--peering", peering, "--address", "127.0.0.1", "--webhook-port", fmt.Sprint(lab.FreePorts(1)[0])}, flags...)...)
}

func TestExternalAgent(t *testing.T) {
	l := lab.Start(t, lab.Options{Clusters: []lab.Spec{
		{Name: "home", Controllers: true, Scheduler: true, Proxied: true},
		{Name: "tenant", Scheduler: true},
		{Name: "east", Controllers: true, Scheduler: true, Proxied: true},
		{Name: "west", Controllers: true, Scheduler: true},
	}})
	w := &world{Lab: l, home: l.Cluster("home"), tenant: l.Cluster("tenant"), east: l.Cluster("east"), west: l.Cluster("west"), dir: t.TempDir()}
	for _, namespace := range []string{"apps", "quota-a", "quota-b", "kept", "gangs", "private", "late", "spread", "figures", "ml"} {
		must.Succeed(t, w.home.CreateNamespace(t.Context(), namespace))
	}
	must.Succeed(t, w.tenant.CreateNamespace(t.Context(), "web"))
	for _, c := range []*lab.Cluster{w.home, w.east, w.west} {
		c.Apply(t, podGroupCRD+"---"+ticketCRD)
	}
	w.east.AddStandIn(t, lab.StandIn{Name: "big", ReportPods: true, Labels: map[string]string{"size": "big", "gpu": "a100", "karpenter.sh/nodepool": "main"}, Capacity: corev1.ResourceList{"example.com/fpga": resource.MustParse("4")}})
	w.east.AddStandIn(t, lab.StandIn{Name: "small", ReportPods: true, Labels: map[string]string{"size": "small", "gpu": "a100", "karpenter.sh/nodepool": "main"}, Capacity: corev1.ResourceList{"cpu": resource.MustParse("6")}})
	w.west.AddStandIn(t, lab.StandIn{Name: "west-1", ReportPods: true})
	w.home.AddStandIn(t, lab.StandIn{Name: "home-1", ReportPods: true})
	w.olderNodes(t)
	w.apply(t, "{mode: Aggregate}")
	w.metrics = fmt.Sprint("127.0.0.1:", lab.FreePorts(1)[0])
	w.agent = w.start(t, "main", "--metrics-addr", w.metrics)
	w.start(t, "tenant")
	w.start(t, "west")
	Await(t, w.home, "", eastNode, NodeReady)
	AwaitSteering(t, w.home, "apps")
	AwaitSteering(t, w.tenant, "web")

	t.Run("pods", func(t *testing.T) {
		lab.Together(t, map[string]func(*testing.T){
			"cross with what they need":              w.crossing,
			"follow changes at home":                 w.changes,
			"end in the host before they go at home": w.deletion,
			"that vanish do not run again":           w.vanishing,
			"are refused with a reason":              w.refusals,
			"share one quota between namespaces":     w.quota,
			"come after their PodGroup":              w.reflection,
			"share a namespace between policies":     w.sharedNamespace,
			"of a Volcano job take their PodGroup":   w.volcanoJob,
			"do not fight over a status":             w.contestedStatus,
			"let a link write only a status":         w.onlyStatus,
			"need not name a reflected object":       w.unnamedObject,
			"are scheduled by the host":              w.hostScheduling,
			"show in status and metrics":             w.figures,
			"keep their node affinity":               w.nodeAffinity,
			"leave OpenShift's IDs at home":          w.openShift,
		})
	})
	t.Run("placement", func(t *testing.T) {
		t.Run("a pod that the host schedules runs once", w.scheduledOnce)
		t.Run("a cordon by hand holds", w.cordonByHand)
		t.Run("a glob covers a new namespace at once", w.newNamespace)
		t.Run("nodes have a providerID", w.providerIDs)
	})
	t.Run("capacity is what the host can give", w.capacity)
	t.Run("a cordoned node keeps the room of its pods", w.busyCordon)
	t.Run("the link reads only its own", w.readsOnlyItsOwn)
	t.Run("at rest only Leases are written", w.atRest)
	t.Run("a cut", w.cut)
	t.Run("a link that may not list pods is not Ready", w.mayNotListPods)
	t.Run("a pod can go after its host has given up the namespace", w.givenUp)
	t.Run("a namespace of the host's holds up only its own pods", w.hostsNamespace)
	t.Run("a pod is removed from a namespace that home has taken back", func(part *testing.T) { w.forgottenNamespace(part, t) })
	t.Run("a host with no term account takes no pods", w.noTermAccount)
	t.Run("an exit code outlasts a new config", w.exitCodeAcrossConfigs)
	t.Run("a new config needs no restart", w.reconfiguration)
	t.Run("maintenance", func(t *testing.T) {
		t.Run("a running pod gets its owner", w.adoption)
		t.Run("a host's evictions follow the home's budget", w.evictions)
		t.Run("two hosts drain within one budget", w.drains)
	})
}

// pod is YAML for a pod with one container, main. The arguments add to its metadata, its spec and that container.
func pod(namespace, name, metadata, spec, container string) string {
	flow := func(parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
	}
	return fmt.Sprintf("---\napiVersion: v1\nkind: Pod\nmetadata: {%s}\nspec: {%s}\n", flow("namespace: "+namespace, "name: "+name, metadata),
		flow(spec, "containers: [{"+flow("name: main, image: app:1", container)+"}]"))
}

// report changes a host pod's status, as its kubelet would.
func report(t *testing.T, c *lab.Cluster, namespace, name string, change func(*corev1.PodStatus)) {
	t.Helper()
	must.Succeed(t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod := &corev1.Pod{}
		if err := c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, pod); err != nil {
			return err
		}
		change(&pod.Status)
		return c.Client.Status().Update(t.Context(), pod)
	}))
}

func exit(code int32, phase corev1.PodPhase) func(*corev1.PodStatus) {
	return func(status *corev1.PodStatus) {
		status.Phase = phase
		status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
	}
}

// settled is the check that the agent has nothing more to write to a new host pod.
func settled(pod *corev1.Pod) error {
	return Want(len(pod.Finalizers) == 0 && pod.Status.Phase == corev1.PodRunning, "it is %s, with finalizers %q", pod.Status.Phase, pod.Finalizers)
}
