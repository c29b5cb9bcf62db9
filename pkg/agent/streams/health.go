package streams

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/pods"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
	"github.com/exclave-dev/exclave/pkg/relay"
)

const (
	// attachTimeout is how long a relay may go without a stream before it counts as down.
	attachTimeout = 15 * time.Second
	// wakeTimeout takes its place in an elastic host, where a new node has yet to pull the image.
	wakeTimeout = 2 * time.Minute
)

// Step keeps a pod out of a host whose relay is down, which is for the pods that no taint
// stops. In an elastic host it keeps a pod from starting before the relay does.
func (s *Streams) Step(l *link.Link) pods.Step {
	return pods.Step{
		Prepare: func(context.Context, pods.Input) error {
			if health, _ := l.HostRelay.Get(); health.Problem != "" {
				return link.Refuse("NoRelay", "%s", health.Problem)
			}
			return nil
		},
		Translate: func(in pods.Input, host *corev1.Pod) error {
			if attached, _ := s.Host.Attached(); in.Link.IsElastic() && len(attached) == 0 {
				holdUntilAttached(in.Home.UID, host)
			}
			return nil
		},
	}
}

// relayMonitor keeps the health of one relay current.
type relayMonitor struct {
	client    *relay.Client
	end       *kube.Connection
	pods      []string
	health    *watched.Value[link.RelayHealth]
	atHome    bool
	hostNodes *cluster.Cache[corev1.Node]
	// awaitsNode is nil unless the relay is in an elastic host. It reports whether no pod of the link's has a node there yet.
	awaitsNode func() bool
}

// run makes no request while there is a stream.
func (m relayMonitor) run(ctx context.Context) {
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 1.25, Jitter: 0.2, Cap: 10 * time.Second, Steps: math.MaxInt}
	detached, delay := time.Now(), backoff.DelayFunc()
	for ctx.Err() == nil {
		attached, changed := m.client.Attached()
		var again <-chan time.Time
		switch {
		case len(attached) > 0:
			m.health.Set(link.RelayHealth{Known: true})
		case !m.end.Up():
			// The cut is the news, and the relay gets its time again afterwards.
			m.health.Set(link.RelayHealth{})
			m.end.AwaitUp(ctx)
			detached, delay = time.Now(), backoff.DelayFunc()
			continue
		default:
			seen := relayView{cluster: m.end.Name, pods: m.readPods(ctx), atHome: m.atHome, simulated: simulated(m.hostNodes), detached: time.Since(detached)}
			if m.awaitsNode != nil {
				seen.elastic, seen.awaitsNode = true, m.awaitsNode()
			}
			if seen.awaitsNode && seen.unplaced() {
				detached = time.Now()
			}
			if health := seen.judge(); health.Known {
				m.health.Set(health)
			}
			again = time.After(delay())
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-again:
		}
		if len(attached) > 0 {
			detached, delay = time.Now(), backoff.DelayFunc()
		}
	}
}

func (m relayMonitor) readPods(ctx context.Context) []*corev1.Pod {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var found []*corev1.Pod
	for _, name := range m.pods {
		if pod, err := m.end.Client.CoreV1().Pods(contract.Namespace).Get(ctx, name, metav1.GetOptions{}); err == nil {
			found = append(found, pod)
		}
	}
	return found
}

// relayView is what can be seen of a relay that has no stream.
type relayView struct {
	cluster   string
	pods      []*corev1.Pod
	atHome    bool
	simulated bool
	detached  time.Duration
	// awaitsNode is true while the link's own pods have no node either, in a host that is elastic.
	elastic, awaitsNode bool
}

// unplaced is true of a relay none of whose pods can be scheduled.
func (v relayView) unplaced() bool {
	return len(v.pods) > 0 && !slices.ContainsFunc(v.pods, func(pod *corev1.Pod) bool { return unschedulable(pod) == "" })
}

// judge leaves the health unknown while a stream may yet come.
func (v relayView) judge() link.RelayHealth {
	down := func(format string, args ...any) link.RelayHealth {
		return link.RelayHealth{Known: true, Problem: fmt.Sprintf("the link's relay in %s ", v.cluster) + fmt.Sprintf(format, args...)}
	}
	switch {
	case v.simulated && v.atHome:
		return link.RelayHealth{Known: true}
	// The node that the autoscaler adds for a pod takes the relay too.
	case v.awaitsNode && v.unplaced(), v.elastic && v.simulated && !v.unplaced():
		return link.RelayHealth{Known: true}
	case v.elastic && v.detached < wakeTimeout:
		return link.RelayHealth{}
	case v.unplaced():
		return down("cannot be scheduled: %s", unschedulable(v.pods[0]))
	case v.simulated:
		return link.RelayHealth{Known: true}
	case v.detached < attachTimeout:
		return link.RelayHealth{}
	case len(v.pods) == 0:
		return down("has no pods; see the events in %s there", contract.Namespace)
	}
	for _, pod := range v.pods {
		if pod.Status.Phase == corev1.PodRunning && !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready }) {
			return down("runs, and the agent cannot port-forward to it; see the agent's log")
		}
	}
	return down("is not running; see the pod %s/%s there", contract.Namespace, v.pods[0].Name)
}

// unschedulable returns the scheduler's reason for leaving a pod Pending.
func unschedulable(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return c.Message
		}
	}
	return ""
}

// simulated is true of a host whose nodes all lack a kubelet to dial, as kwok's do. No pod there needs a relay.
func simulated(nodes *cluster.Cache[corev1.Node]) bool {
	return nodes.Synced() && !slices.ContainsFunc(nodes.List(), func(node *corev1.Node) bool { return len(node.Status.Addresses) > 0 })
}
