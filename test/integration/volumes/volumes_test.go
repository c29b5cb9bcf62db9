// Package volumes_test runs External agents between control planes. Their host has
// stand-ins for nodes and for a storage driver, so no container runs.
package volumes_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// world is a home with one real node, and a tenant with no scheduler. Both borrow
// from east, whose nodes a and b home sees one by one.
type world struct {
	*lab.Lab
	home, tenant, east *lab.Cluster
	dir                string
	agent              *lab.Process
}

func (w *world) start(t *testing.T, peering string) *lab.Process {
	return w.StartExclave(t, "agent", w.dir, "--peering", peering, "--address", "127.0.0.1", "--webhook-port", fmt.Sprint(lab.FreePorts(1)[0]))
}

func TestVolumes(t *testing.T) {
	// The binder leaves a claim whose volume came later to its next round, by default in 15 s.
	bindSoon := []string{"--pvclaimbinder-sync-period=3s"}
	l := lab.Start(t, lab.Options{Clusters: []lab.Spec{
		{Name: "home", Controllers: true, Scheduler: true, ControllerFlags: bindSoon},
		{Name: "tenant", Controllers: true, ControllerFlags: bindSoon},
		{Name: "east", Controllers: true, Scheduler: true},
	}})
	w := &world{Lab: l, home: l.Cluster("home"), tenant: l.Cluster("tenant"), east: l.Cluster("east"), dir: t.TempDir()}
	w.home.AddStandIn(t, lab.StandIn{Name: "real", ReportPods: true})
	w.home.AddStorage(t, "homes")
	w.east.AddStandIn(t, lab.StandIn{Name: "a", ReportPods: true})
	w.east.AddStandIn(t, lab.StandIn{Name: "b", ReportPods: true})
	w.east.AddStorage(t, "disks")
	w.east.AddStorage(t, "fast")
	Apply(t, l, w.dir,
		Document("Fleet", "test", "image: "+lab.ExclaveImage),
		Document("Cluster", "home", ""), Document("Cluster", "tenant", ""), Document("Cluster", "east", "hosting: {storageClass: disks, storageClasses: [fast]}"),
		Document("Peering", "main", "home: home, hosts: {names: [east]}, agent: {runIn: External}, nodes: {mode: PerNode}"),
		Document("Peering", "tenant", "home: tenant, hosts: {names: [east]}, agent: {runIn: External}, scheduling: Host, quota: {storage: 3Gi}"),
		Document("OffloadPolicy", "apps", "home: home, namespaces: [apps], placement: HostsOnly, hostClaims: [images, texts]"),
		Document("OffloadPolicy", "either", "home: home, namespaces: [either]"),
		Document("OffloadPolicy", "tenant", "home: tenant, namespaces: [web, more], placement: HostsOnly, namespaceMapping: Prefixed, hostClaims: [assets]"))
	w.agent = w.start(t, "main")
	w.start(t, "tenant")
	Await(t, w.home, "", "a.east", NodeReady)
	Await(t, w.home, "", "b.east", NodeReady)
	AwaitSteering(t, w.home, "apps")

	// This one is left for a volume at home first, so it waits while the others run.
	Create(t, w.home, claim("either", "patient", "")+pod("either", "patient", ""))
	t.Run("claims", func(t *testing.T) {
		lab.Together(t, map[string]func(*testing.T){
			"pin pods and grow until they go":      w.life,
			"are freed while finished pods stay":   w.freed,
			"of the host's need none at home":      w.hostClaim,
			"of the host's may have one at home":   w.hostClaimOfAChart,
			"come from templates":                  w.templates,
			"of home's classes go with the pod":    w.homeClasses,
			"get a listed class of the host's":     w.listedClass,
			"are refused with a reason":            w.refusals,
			"need no scheduler at home":            w.hostScheduling,
			"are pinned even if no pod starts":     w.abandonment,
			"do not wait for a node that has gone": w.goneNode,
			"are not replaced when lost":           w.loss,
		})
	})
	t.Run("a claim that home cannot serve goes to a host", func(t *testing.T) {
		Await(t, w.home, "either", "patient", Ready)
		home, host := Await(t, w.home, "either", "patient", boundWith("1Gi")), Await(t, w.east, "either", "patient", boundWith("1Gi"))
		if waited := host.CreationTimestamp.Sub(home.CreationTimestamp.Time); waited < 20*time.Second {
			t.Errorf("home had only %v to find a volume", waited)
		}
	})
	t.Run("only a deletion deletes", w.whileAway)
}

// claim is YAML for a claim of 1 GiB. The argument adds to its spec.
func claim(namespace, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: %s}, spec: {%s, %s}}\n", namespace, name, oneGiB, spec)
}

const oneGiB = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}"

// pod is YAML for a pod that uses the claim of its own name. The argument adds to its spec.
func pod(namespace, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s}, spec: {containers: [{name: main, image: 'app:1'}],"+
		" volumes: [{name: data, persistentVolumeClaim: {claimName: %[2]s}}], %s}}\n", namespace, name, spec)
}

func on(node string) string { return "nodeSelector: {kubernetes.io/hostname: " + node + "}" }

// boundWith is the check that a claim is bound to a volume of some size.
func boundWith(size string) func(*corev1.PersistentVolumeClaim) error {
	return func(c *corev1.PersistentVolumeClaim) error {
		return Want(c.Status.Phase == corev1.ClaimBound && c.Status.Capacity.Storage().String() == size && c.DeletionTimestamp == nil,
			"it is %s with %s, and its deletion is at %v", c.Status.Phase, c.Status.Capacity.Storage(), c.DeletionTimestamp)
	}
}

func refused(reason string) func(*corev1.Pod) error {
	return func(p *corev1.Pod) error { return Want(p.Status.Reason == reason, "its status is %+v", p.Status) }
}

func resize(t *testing.T, c *lab.Cluster, namespace, name, size string) {
	t.Helper()
	c.Kubectl(t, "-n", namespace, "patch", "pvc", name, "-p", `{"spec":{"resources":{"requests":{"storage":"`+size+`"}}}}`).OK(t)
}
