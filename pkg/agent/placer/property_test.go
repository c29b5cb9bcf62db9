package placer

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// TestPlacerKeepsItsPromises interleaves the placer with links, hosts and users at random. Rooms lag,
// any of a plan's writes may be lost, clouds sell out, and each plan starts with no memory of the last.
// A failure prints the seed that repeats it.
func TestPlacerKeepsItsPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		between := func(low, high int, what string) int { return rapid.IntRange(low, high).Draw(t, what) }
		var hosts []*modelHost
		for i := range between(1, 4, "hosts") {
			hosts = append(hosts, &modelHost{
				name: fmt.Sprint("host-", i), sizes: rapid.SliceOfN(rapid.IntRange(1, 8), 0, 3).Draw(t, "nodes"),
				addable: between(0, 2, "addable"), newSize: between(1, 8, "new size"), soldOut: between(0, 2, "sold out") == 0,
				quota: max(between(-8, 16, "quota"), 0), preference: between(1, 3, "preference"),
			})
		}
		w := newWorld(hosts...)
		some := func(do func(*modelPod)) {
			for _, p := range w.pods {
				if between(0, 2, "acts") > 0 {
					do(p)
				}
			}
		}
		for step := range between(5, 60, "steps") {
			w.now = w.now.Add(time.Second)
			switch between(0, 9, "step") {
			case 0:
				w.add(fmt.Sprint("single-", step), between(1, 6, "gpus"))
			case 1:
				w.addJob(fmt.Sprint("job-", step), between(2, 5, "pods"), between(1, 4, "gpus"))
			case 2, 3, 4:
				w.place(func() bool { return between(0, 5, "gets through") > 0 })
			case 5, 6:
				some(func(p *modelPod) { w.serve(p, func(n int) int { return between(0, n-1, "node") }) })
			case 7:
				some(func(p *modelPod) { w.bind(p) })
			case 8:
				w.publish(hosts[between(0, len(hosts)-1, "host")])
			case 9:
				w.finishOne(between(0, 20, "finishing"))
			}
			w.checkSafety(t)
		}
		// The first pause lets pods go back to the nodes that they have tried.
		for range 3 {
			if !w.settle() {
				t.Fatal("the placer never comes to rest")
			}
			w.checkSafety(t)
			w.now = w.now.Add(returnAfter)
		}
		w.settle()
		w.checkRest(t)
	})
}

// units returns the pods of each group, and each pod that is in none.
func (w *world) units() (units [][]*modelPod) {
	for i, p := range w.pods {
		if job := p.Labels["job"]; job != "" && i > 0 && w.pods[i-1].Labels["job"] == job {
			units[len(units)-1] = append(units[len(units)-1], p)
		} else {
			units = append(units, []*modelPod{p})
		}
	}
	return units
}

func unbound(p *modelPod) bool { return p.Spec.NodeName == "" }

func (w *world) finishOne(n int) {
	running := slices.DeleteFunc(w.units(), func(pods []*modelPod) bool { return slices.ContainsFunc(pods, unbound) })
	if len(running) > 0 {
		for _, p := range running[n%len(running)] {
			p.Status.Phase = corev1.PodSucceeded
		}
	}
}

// charged returns the GPUs of the pods that a host has, or is to get.
func (w *world) charged(h *modelHost) (sum int) {
	for _, p := range w.pods {
		if !cluster.Finished(p.Pod) && (p.in == h || contract.AssignmentOf(p.Pod).Node == h.node.Name) {
			sum += p.gpus
		}
	}
	return sum
}

func (w *world) checkSafety(t *rapid.T) {
	for _, h := range w.hosts {
		if h.quota > 0 && w.charged(h) > h.quota {
			t.Fatalf("%s has pods with %d GPUs, and a quota of %d", h.name, w.charged(h), h.quota)
		}
	}
	for _, pods := range w.units() {
		offered := slices.IndexFunc(pods, func(p *modelPod) bool { return !contract.Gated(p.Pod) })
		for _, p := range pods {
			if node := contract.SentFor(p.Pod); node != "" && p.in != nil && node != p.in.node.Name {
				t.Fatalf("%s is sent for %s while it is still in %s", p.Name, node, p.in.name)
			}
			if offered >= 0 && (p.on < 0 || p.in != pods[offered].in) {
				t.Fatalf("%s may start in %s, where %s has no node", pods[offered].Name, pods[offered].in.name, p.Name)
			}
		}
	}
}

func (w *world) checkRest(t *rapid.T) {
	for _, pods := range w.units() {
		if !slices.ContainsFunc(pods, unbound) {
			continue
		}
		for _, p := range pods {
			if p.on >= 0 {
				t.Fatalf("%s holds a node in %s while its group waits", p.Name, p.in.name)
			}
			if p.in == nil && contract.PodCondition(&p.Status, contract.Offloaded).Reason != noRoom {
				t.Fatalf("%s waits and does not say why: %+v", p.Name, p.Status)
			}
		}
		asked := pods[0].gpus
		for _, h := range w.hosts {
			fit := 0
			for _, free := range w.free(h, anyPod) {
				fit += free / asked
			}
			if !h.stockOut {
				fit += h.addable * (h.newSize / asked)
			}
			if h != pods[0].in && fit >= len(pods) && (h.quota == 0 || w.charged(h)+asked*len(pods) <= h.quota) {
				t.Fatalf("%s waits, and %s has room for all %d of its group: %s", pods[0].Name, h.name, len(pods), pods[0].Status.Message)
			}
		}
	}
}
