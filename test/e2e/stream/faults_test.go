package stream_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/exclave-dev/exclave/test/lab"
)

// watch starts a watch inside a pod, through its host, and waits until it has shown an event.
func (w *world) watch(t *testing.T, p pod, host *lab.Cluster, event string) *lab.Process {
	t.Helper()
	p.home.Apply(t, fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: watch, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts:%[1]s"}]`, p.namespace))
	lab.Eventually(t, "the right to watch", func() error { return p.in(host).sh(t, "kubectl auth can-i watch configmaps").Err() })
	watch := lab.Background(t, p.in(host).command(t, "exec", p.name, "--container=main", "--",
		"env", "HTTP2_READ_IDLE_TIMEOUT_SECONDS=0", "kubectl", "get", "--raw=/api/v1/namespaces/"+p.namespace+"/configmaps?watch=true&resourceVersion=0"))
	watch.AwaitLog(t, "kube-root-ca.crt")
	p.kubectl(t, "create", "configmap", event).OK(t)
	watch.AwaitLog(t, event)
	return watch
}

func ended(t *testing.T, processes map[string]*lab.Process) {
	t.Helper()
	for name, process := range processes {
		lab.Eventually(t, name+" to end", func() error {
			if !process.Exited() {
				return errors.New("it goes on")
			}
			return nil
		})
	}
}

// failover follows the store's agent. One at home uses no endpoint, but its own cluster's Service.
func (w *world) failover(t *testing.T) {
	watch := w.watch(t, w.report, w.store, "before-failover")
	w.closeEndpoint()
	// That it ends shows which endpoint it went through.
	ended(t, map[string]*lab.Process{"the watch": watch})
	w.recovers(t, w.report)
}

// recovers waits until exec reaches each pod, and the pod its API server.
func (w *world) recovers(t *testing.T, pods ...pod) {
	t.Helper()
	for _, p := range pods {
		lab.Eventually(t, "exec in "+p.name+", and its API server", func() error {
			return has(p.sh(t, whoami), "system:serviceaccount:"+p.namespace)
		})
	}
}

// replacement deletes the agents and relays at home and in gpu-east, so every kubelet port there moves.
func (w *world) replacement(t *testing.T) {
	for _, c := range []*lab.Cluster{w.control, w.gpu} {
		c.Delete(t, "exclave-system", "pods", "--all")
	}
	w.recovers(t, w.step, w.report, w.job, w.guest)
	lab.Eventually(t, "a certificate for the new relay at home", func() error {
		return signed(t, w.control, "control-to-store", w.control.Kubectl(t, "get", "node", "exclave-store", "--output=jsonpath={.status.addresses[0].address}").OK(t))
	})
}

// cut takes control off the network. It is mlops's home, with the agent, and edge's hq.
func (w *world) cut(t *testing.T) {
	ours := func() (pods string) {
		for _, c := range []*lab.Cluster{w.control, w.gpu, w.store} {
			pods += c.Kubectl(t, "get", "pods", "--namespace=exclave-system",
				"--output=custom-columns=UID:.metadata.uid,RESTARTS:.status.containerStatuses[0].restartCount").OK(t)
		}
		return pods
	}
	before := ours()
	// One has its agent at home, and the other in its host.
	watches := map[string]*lab.Process{
		"the watch in gpu-east": w.watch(t, w.step, w.gpu, "before-cut"),
		"the watch in store":    w.watch(t, w.report, w.store, "before-cut"),
	}
	open := map[string]*lab.Process{}
	for _, p := range []pod{w.step, w.report} {
		logs := lab.Background(t, p.command(t, "logs", p.name, "--container=main", "--follow"))
		exec := lab.Background(t, p.command(t, "exec", p.name, "--container=main", "--", "sh", "-c", "echo begun; sleep 9999"))
		logs.AwaitLog(t, "line 3")
		exec.AwaitLog(t, "begun")
		open["logs of "+p.name], open["exec in "+p.name] = logs, exec
	}

	w.control.Cut(t)
	t.Run("ends open streams", func(t *testing.T) { ended(t, open) })

	t.Run("leaves API calls waiting", func(t *testing.T) {
		for name, watch := range watches {
			if watch.Exited() {
				t.Errorf("%s has ended", name)
			}
		}
	})

	w.control.Heal(t)
	t.Run("ends those calls when it heals", func(t *testing.T) { ended(t, watches) })
	t.Run("heals with nothing restarted", func(t *testing.T) {
		w.recovers(t, w.step, w.report, w.till, w.job, w.guest)
		equal(t, "Exclave's pods", ours(), before)
	})
}
