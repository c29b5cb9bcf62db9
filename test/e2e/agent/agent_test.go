// Package agent_test runs real containers in hosts, with agents under the rights
// that Exclave rendered for them.
package agent_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// world is a home with two hosts. The agent for east runs in east, and the one for
// west at home. West is also a home, with an External agent that tests can kill.
// East is one too, and west schedules its pods.
type world struct {
	*lab.Lab
	home, east, west *lab.Cluster
	dir              string
}

func (w *world) apply(t *testing.T, eastState string) {
	t.Helper()
	const renewOften = `patches: [{target: {kind: Deployment, name: exclave-agent},` +
		` patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--renew-after=10s"}]'}]`
	Apply(t, w.Lab, w.dir,
		Document("Fleet", "test", "image: "+lab.ExclaveImage),
		Document("Cluster", "home", ""),
		Document("Cluster", "east", "state: "+eastState+", "+renewOften),
		Document("Cluster", "west", "admission: Policy"),
		Document("Peering", "east", "home: home, hosts: {names: [east]}, agent: {runIn: Host, replicas: 1}"),
		Document("Peering", "west", "home: home, hosts: {names: [west]}"),
		Document("Peering", "crashing", "home: west, hosts: {names: [east]}, agent: {runIn: External, replicas: 1}"),
		Document("Peering", "direct", "home: east, hosts: {names: [west]}, scheduling: Host, agent: {replicas: 1}, nodes: {elastic: {nodeCapacity: {cpu: 1, memory: 1Gi}, maxNodes: 1}}"),
		Document("OffloadPolicy", "direct", "home: east, namespaces: [direct], placement: HostsOnly, podSelector: {matchExpressions: [{key: stay, operator: DoesNotExist}]}"),
		Document("OffloadPolicy", "apps", "home: home, namespaces: [apps, steady], hosts: {names: [west]}, placement: HostsOnly, namespaceMapping: Prefixed"),
		Document("OffloadPolicy", "kept", "home: home, namespaces: [kept], hosts: {names: [east]}, placement: HostsOnly, onDisconnect: Keep"),
		Document("OffloadPolicy", "moved", "home: home, namespaces: [moved], placement: HostsOnly, rescheduleAfter: 5s"),
		Document("OffloadPolicy", "batch", "home: west, namespaces: [batch], placement: HostsOnly"),
	)
}

func TestOffloading(t *testing.T) {
	l := lab.Up(t, lab.Options{ShortTimers: true, Clusters: []lab.Spec{{Name: "home"}, {Name: "east"}, {Name: "west", APIServerFlags: lab.MutatingPolicyFlags()}}})
	w := &world{Lab: l, home: l.Cluster("home"), east: l.Cluster("east"), west: l.Cluster("west"), dir: t.TempDir()}
	for _, namespace := range []string{"apps", "steady", "kept", "moved"} {
		must.Succeed(t, w.home.CreateNamespace(t.Context(), namespace))
	}
	must.Succeed(t, w.west.CreateNamespace(t.Context(), "batch"))
	w.apply(t, "Active")
	Await(t, w.home, "", "exclave-east", NodeReady)
	Await(t, w.home, "", "exclave-west", NodeReady)
	AwaitSteering(t, w.home, "apps")
	AwaitSteering(t, w.west, "batch")

	// It comes due while the others run.
	Create(t, w.home, cronJob())
	t.Run("workloads run as on a real node", w.workloads)
	t.Run("a pod that the host schedules starts only once it is bound", w.hostScheduling)
	t.Run("the other replica takes over", w.handover)
	t.Run("no pod runs twice however the agent dies", w.crashes)
	t.Run("a cut stops nothing that runs", w.cut)
	t.Run("draining keeps a replica Ready", w.draining)
	t.Run("a pod that wakes a host has its DNS from the start", w.waking)
	t.Run("a CronJob has run in its host", w.cron)
}

// container is YAML for a container that runs a shell script, and stops promptly.
func container(name, script, more string) string {
	return fmt.Sprintf("{name: %s, image: %q, command: [sh, -ec, %q], %s}", name, lab.BusyboxImage, script, more)
}

const forEver = "trap 'exit 0' TERM; while :; do sleep 1 & wait; done"

func job(namespace, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, metadata: {namespace: %s, name: %s}, spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, %s}}}}\n", namespace, name, spec)
}

func workload(kind, namespace, name string, replicas int, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: %s, metadata: {namespace: %s, name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[3]s}},"+
		" template: {metadata: {labels: {app: %[3]s}}, spec: {%[5]s}}}}\n", kind, namespace, name, replicas, spec)
}

func succeeded(job *batchv1.Job) error {
	return Want(job.Status.Succeeded == 1 && job.Status.Failed == 0, "its status is %+v", job.Status)
}

func available(deployment *appsv1.Deployment) error {
	return Want(deployment.Status.AvailableReplicas == *deployment.Spec.Replicas, "its status is %+v", deployment.Status)
}
