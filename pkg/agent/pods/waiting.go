package pods

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/placer"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// defaultGrowthWait is the default of waitForRoom on an elastic node. It allows for a cloud to start a node with GPUs.
const defaultGrowthWait = 10 * time.Minute

// answerTime keeps a short waitForRoom from moving a pod for which a busy link or scheduler has not answered yet.
const answerTime = 10 * time.Second

// waitForRoom is how long a pod waits in the host before another may have it.
func waitForRoom(in Input, growing bool) time.Duration {
	switch {
	case in.Offload != nil && in.Offload.WaitForRoom != nil:
		return in.Offload.WaitForRoom.Duration
	case growing:
		return defaultGrowthWait
	}
	return placer.DefaultWait
}

func unschedulable(host *corev1.Pod) bool {
	return host.Spec.NodeName == "" && contract.PodCondition(&host.Status, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
}

// awaitsGrowth is true of a host pod that the host's autoscaler should be adding a node for.
func awaitsGrowth(in Input, host *corev1.Pod) bool {
	return in.Node != nil && in.Link.ElasticOf(in.Node.Name) != nil && unschedulable(host)
}

func roomAdvice(config *contract.Link, node string) string {
	if config.ElasticOf(node) != nil {
		return "wait for the host's autoscaler to add a node, and see its log if none comes"
	}
	return "wait for room, ask for less, or add nodes there"
}

func waitingMessage(in Input, host *corev1.Pod) string {
	why := cmp.Or(contract.PodCondition(&host.Status, corev1.PodScheduled).Message, "no scheduler has looked at it")
	advice := roomAdvice(in.Link, in.Node.Name)
	if !unschedulable(host) {
		advice = "check that " + host.Spec.SchedulerName + " runs there"
	}
	return fmt.Sprintf("in %s: %s; %s", in.Link.Host.Name, why, advice)
}

// growthFailures holds, by the UIDs of host pods, what is known of the nodes that were not added for them.
type growthFailures struct {
	mu sync.Mutex
	// told is true once an autoscaler has said that it adds no node.
	told map[types.UID]bool
	// recorded is when the failure became a stock-out. A pod that stays must not renew that for ever.
	recorded map[types.UID]time.Time
	// requeue is nil until the controller has started.
	requeue func(types.NamespacedName)
}

// tellsOfNoGrowth knows the events with which cluster-autoscaler and Karpenter give up on a pod.
func tellsOfNoGrowth(event *corev1.Event) bool {
	return event.Reason == "NotTriggerScaleUp" || event.Reason == "FailedScaleUp" ||
		event.Reason == "FailedScheduling" && cmp.Or(event.ReportingController, event.Source.Component) == "karpenter"
}

func (g *growthFailures) subscribe(requeue func(types.NamespacedName)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.requeue = requeue
}

func (g *growthFailures) tell(home types.NamespacedName, host types.UID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.told == nil {
		g.told = map[types.UID]bool{}
	}
	g.told[host] = true
	if g.requeue != nil {
		g.requeue(home)
	}
}

func (g *growthFailures) wasTold(host types.UID) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.told[host]
}

// record calls stockOut the first time for each pod, and returns when that was.
func (g *growthFailures) record(host types.UID, stockOut func()) time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.recorded == nil {
		g.recorded = map[types.UID]time.Time{}
	}
	if _, done := g.recorded[host]; !done {
		g.recorded[host] = time.Now()
		stockOut()
	}
	return g.recorded[host]
}

func (g *growthFailures) forget(host types.UID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.told, host)
	delete(g.recorded, host)
}

// waitLeft returns how much longer a pod with no node in the host is to wait, or 0. Before it
// returns 0 for a host that has failed to grow, it has the virtual node stop offering to.
func (c *Controller) waitLeft(in Input, host *corev1.Pod, since time.Time) time.Duration {
	growing := awaitsGrowth(in, host)
	wait := waitForRoom(in, growing)
	if !unschedulable(host) {
		wait = max(wait, answerTime)
	}
	left := max(time.Until(since.Add(wait)), 0)
	if !growing || left > 0 && !c.growth.wasTold(host.UID) {
		return left
	}
	const publishing, poll = 5 * time.Second, 100 * time.Millisecond
	recorded := c.growth.record(host.UID, func() { c.Link.StockOuts.Record(in.Node.Name, time.Now()) })
	if room, _ := contract.RoomOf(in.Node); room.StockOutUntil.IsZero() && time.Since(recorded) < publishing {
		return poll
	}
	return 0
}
