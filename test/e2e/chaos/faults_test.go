package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/must"
)

// kind is a kind of fault. With no weight, it comes once in each sequence.
type kind struct {
	name   string
	weight int
	// lasts is about the longest time until it is undone, and twice the shortest.
	lasts time.Duration
	do    fault
}

// fault says what it did. It fails, and is tried again, if it finds nothing to act on.
type fault func(*world, *rand.Rand) (what string, undo func(), err error)

const (
	agent, reconciler, relay = contract.AgentName, "exclave-reconciler", "relay-"
	upgrade                  = "a rolling upgrade"
	network, git             = "network", "Git"
	// longCut outlasts a node's 10 s of grace, and its pods' 6 s.
	longCut = 17 * time.Second
)

var kinds = []kind{
	{"an agent is killed", 3, 0, kill(agent)},
	{"an agent is frozen", 2, 9 * time.Second, freeze(agent)},
	{"an agent's pod is deleted", 2, 0, evict(agent)},
	{"a relay is killed", 4, 0, kill(relay)},
	{"a relay is frozen", 3, 6 * time.Second, freeze(relay)},
	{"a relay's pod is deleted", 2, 0, evict(relay)},
	{"a reconciler is killed", 1, 0, kill(reconciler)},
	{"a reconciler is frozen", 1, 8 * time.Second, freeze(reconciler)},
	{"a reconciler's pod is deleted", 1, 0, evict(reconciler)},

	{"a short cut", 2, 3 * time.Second, cut(0)},
	{"a long cut", 0, 2 * time.Second, cut(longCut)},
	{"Git hangs", 2, 3 * time.Second, hangGit},
	{"an API server restarts", 0, time.Second, restart("kube-apiserver", "kube-controller-manager", "kube-scheduler")},
	{"a kubelet restarts", 1, 2 * time.Second, restart("kubelet")},
	{"hq's etcd is restored", 0, 5 * time.Second, restoreEtcd(hq)},
	{"east's etcd is restored", 0, 5 * time.Second, restoreEtcd(east)},
	{"a virtual node is deleted", 1, 0, deleteNode},

	{"a host pod is deleted", 7, 0, deletePod(id.inHost)},
	{"a home pod is deleted", 5, 0, deletePod(id.atHome)},
	{"a copy is deleted", 7, 0, deleteOne(isCopy, "Secret", "ConfigMap", "ServiceAccount", "PodTemplate")},
	{"a Service is deleted", 7, 0, deleteOne(isShared, "Service")},
	{"an EndpointSlice is deleted", 9, 0, deleteOne(isCopy, "EndpointSlice")},
	{"a Deployment is scaled", 5, 0, scale},
	{"a workload is rolled out", 3, 0, rollOut},

	{"a commit to the manifests", 3, 0, push(nextValue)},
	{"a commit to a policy", 2, 0, push(func(c *commit) { c.longerWait = !c.longerWait })},
	{upgrade, 0, 0, push(nextRelease)},
}

var (
	errNoTarget = errors.New("there is nothing to act on")
	errBusy     = errors.New("another fault is in the way")
)

// pickPod picks one of Exclave's pods by the start of its name: mostly a leader, or else the relay that carries calls.
func pickPod(now objects, dice *rand.Rand, prefix string) (id, error) {
	pods := now.where("Pod", func(at id, o object) bool {
		return at.namespace == system && strings.HasPrefix(at.name, prefix) && running(o)
	})
	leaders := slices.DeleteFunc(slices.Clone(pods), func(pod id) bool {
		return len(now.where("Lease", func(_ id, o object) bool { return strings.HasPrefix(holderOf(o), pod.name+"_") })) == 0 &&
			len(now.where("EndpointSlice", func(_ id, o object) bool { return o.GetLabels()[contract.RelayLabel] == pod.name })) == 0
	})
	switch {
	case len(leaders) > 0 && dice.IntN(4) > 0:
		return faults.Pick(dice, leaders...), nil
	case len(pods) > 0:
		return faults.Pick(dice, pods...), nil
	}
	return id{}, errNoTarget
}

// onPod makes a fault of something that is done to one of Exclave's pods.
func onPod(prefix string, do func(w *world, cluster string, pod *corev1.Pod) (undo func(), err error)) fault {
	return func(w *world, dice *rand.Rand) (string, func(), error) {
		now := w.history.now()
		at, err := pickPod(now, dice, prefix)
		if err != nil {
			return "", nil, err
		}
		undo, err := do(w, at.cluster, now.pod(at))
		return at.String(), undo, err
	}
}

func kill(prefix string) fault {
	return onPod(prefix, func(w *world, cluster string, pod *corev1.Pod) (func(), error) {
		return nil, w.lab.Cluster(cluster).Signal(w, pod, "KILL")
	})
}

func freeze(prefix string) fault {
	return onPod(prefix, func(w *world, cluster string, pod *corev1.Pod) (func(), error) {
		c := w.lab.Cluster(cluster)
		// Another fault may have ended it by then.
		return func() { _ = c.Signal(w, pod, "CONT") }, c.Signal(w, pod, "STOP")
	})
}

func evict(prefix string) fault {
	return onPod(prefix, func(w *world, cluster string, pod *corev1.Pod) (func(), error) { return nil, w.delete(cluster, pod) })
}

// cut drops all packets between the two clusters, for some more time than its step says.
func cut(more time.Duration) fault {
	return func(w *world, _ *rand.Rand) (string, func(), error) {
		if !w.busy[network].TryLock() {
			return "", nil, errBusy
		}
		c := w.lab.Cluster(east)
		c.CutFrom(w, hq)
		return fmt.Sprintf("between hq and east, past its first %s", more), func() {
			defer w.busy[network].Unlock()
			time.Sleep(more)
			c.Heal(w)
		}, nil
	}
}

func hangGit(w *world, _ *rand.Rand) (string, func(), error) {
	if !w.busy[git].TryLock() {
		return "", nil, errBusy
	}
	w.repo.Hang()
	return "for everyone", func() {
		defer w.busy[git].Unlock()
		w.repo.Resume()
	}, nil
}

// restart kills some of a cluster's programs. The controller manager and the scheduler
// go with an API server, since in a real cluster they exit on losing their Leases.
func restart(programs ...string) fault {
	return func(w *world, dice *rand.Rand) (string, func(), error) {
		c := w.lab.Cluster(faults.Pick(dice, clusters...))
		if !w.busy[c.Name].TryLock() {
			return "", nil, errBusy
		}
		c.Stop(w, programs...)
		return "in " + c.Name, func() {
			defer w.busy[c.Name].Unlock()
			c.Resume(w, programs...)
		}, nil
	}
}

// restoreEtcd takes a snapshot, and goes back to it when the fault ends. As Kubernetes' manual says, the API server is
// stopped for that, and Kubernetes' other programs are restarted. Exclave's pods are not.
func restoreEtcd(cluster string) fault {
	programs := []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "coredns"}
	return func(w *world, dice *rand.Rand) (string, func(), error) {
		if !w.upgraded() {
			return "", nil, errors.New("the released version still runs")
		}
		c := w.lab.Cluster(cluster)
		c.SnapshotEtcd(w)
		// Whatever else happens, there is something to undo.
		w.repo.commit(w, nextValue)
		_, _, _ = rollOut(w, dice)
		return "a snapshot is taken, and the cluster runs on", func() {
			w.busy[cluster].Lock()
			defer w.busy[cluster].Unlock()
			w.story.tell("(" + cluster + " stops, to be restored)")
			c.Stop(w, programs...)
			must.Succeed(w, w.history.across(w.Context(), cluster, func() { c.RestoreEtcd(w) }))
			c.Resume(w, programs...)
		}, nil
	}
}

func deleteNode(w *world, dice *rand.Rand) (string, func(), error) {
	l := faults.Pick(dice, links...)
	at := id{l.home, "Node", "", l.node}
	node := w.history.now()[at]
	if node == nil {
		return "", nil, errNoTarget
	}
	w.cloud.note(node.GetUID(), outright)
	return at.String(), nil, w.delete(l.home, node)
}

// deletePod spares the bare pods, which show that nothing else stops a pod. One deletion in four is by force.
func deletePod(where func(id) bool) fault {
	return func(w *world, dice *rand.Rand) (string, func(), error) {
		now := w.history.now()
		pods := now.where("Pod", func(at id, o object) bool { return where(at) && at.name != "bare" && live(o) })
		if len(pods) == 0 {
			return "", nil, errNoTarget
		}
		at := faults.Pick(dice, pods...)
		if dice.IntN(4) == 0 {
			return at.String() + ", by force", nil, w.delete(at.cluster, now[at], client.GracePeriodSeconds(0))
		}
		return at.String(), nil, w.delete(at.cluster, now[at])
	}
}

// isCopy is true of what an agent made for an offloaded namespace.
func isCopy(at id, o object) bool {
	labels := o.GetLabels()
	return at.namespace != system && labels[contract.LinkLabel] != "" && labels[contract.FleetLabel] == "" && o.GetAnnotations()[bystander] == ""
}

// isShared is true of a Service that is called, and of its copies.
func isShared(at id, o object) bool {
	return isCopy(at, o) || o.GetLabels()[contract.FleetLabel] != "" && (at.atHome() || at.namespace == data)
}

func deleteOne(match func(id, object) bool, kinds ...string) fault {
	return func(w *world, dice *rand.Rand) (string, func(), error) {
		now := w.history.now()
		found := now.where(faults.Pick(dice, kinds...), match)
		if len(found) == 0 {
			return "", nil, errNoTarget
		}
		at := faults.Pick(dice, found...)
		return at.String(), nil, w.delete(at.cluster, now[at])
	}
}

func scale(w *world, dice *rand.Rand) (string, func(), error) {
	l := faults.Pick(dice, links...)
	at := id{l.home, "Deployment", l.namespace, "web"}
	replicas := 1 + (*w.history.now()[at].(*appsv1.Deployment).Spec.Replicas+dice.Int32N(2))%3
	return fmt.Sprintf("%s, to %d", at, replicas), nil, w.patch(at, fmt.Sprintf(`{"spec": {"replicas": %d}}`, replicas))
}

func rollOut(w *world, dice *rand.Rand) (string, func(), error) {
	at := faults.Pick(dice, id{hq, "Deployment", shop, "web"}, id{east, "Deployment", batch, "web"}, id{hq, "StatefulSet", shop, "ledger"})
	return at.String(), nil, w.patch(at, fmt.Sprintf(`{"spec": {"template": {"metadata": {"annotations": {"rollout": "%d"}}}}}`, dice.Uint32()))
}

func (w *world) patch(at id, patch string) error {
	ctx, cancel := context.WithTimeout(w.Context(), requestTimeout)
	defer cancel()
	return w.lab.Cluster(at.cluster).Client.Patch(ctx, w.history.now()[at].DeepCopyObject().(object), client.RawPatch(types.MergePatchType, []byte(patch)))
}

func push(change func(*commit)) fault {
	return func(w *world, _ *rand.Rand) (string, func(), error) { return w.repo.commit(w, change), nil, nil }
}
