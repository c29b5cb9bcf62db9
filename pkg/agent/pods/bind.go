package pods

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// Under scheduling: Host a pod crosses before it is bound. Admission gives it a
// schedulerName that no scheduler at home has, but admission may not have seen it.
// Home binds a pod only once, so the binding decides where such a pod runs: its host
// pod mounts a ConfigMap that is made only after the link's binding has won, and a
// kubelet starts nothing until it has every volume.
const holdVolume = "exclave-bound"

// contested is true of a pod that a scheduler at home may still take.
func contested(home *corev1.Pod) bool {
	return home.Spec.NodeName == "" && !contract.ForHostScheduler(home.Spec.SchedulerName)
}

// homeSchedulersTurn returns how long to leave a new contested pod alone. That spares the
// host a pod, and its Secrets, that a scheduler at home is about to take.
func homeSchedulersTurn(home *corev1.Pod, now time.Time) time.Duration {
	const turn = 2 * time.Second
	// The age is negative when the home's clock is ahead.
	if age := now.Sub(home.CreationTimestamp.Time); contested(home) && age >= 0 {
		return max(turn-age, 0)
	}
	return 0
}

func holdName(home *corev1.Pod) string { return holdVolume + "-" + string(home.UID) }

func holdUntilBound(home, host *corev1.Pod) { Hold(host, holdVolume, holdName(home)) }

// letStart makes the ConfigMap that a held pod waits for, once the pod is on one of the link's nodes.
func (c *Controller) letStart(ctx context.Context, in Input, host *corev1.Pod) error {
	waits := slices.ContainsFunc(host.Spec.Volumes, func(v corev1.Volume) bool { return v.ConfigMap != nil && v.ConfigMap.Name == holdName(in.Home) })
	if _, done := c.started.Load(host.UID); !waits || done || in.Node == nil || host.DeletionTimestamp != nil {
		return nil
	}
	if err := ReleaseHold(ctx, c.Link, host, in.Home.Namespace, holdName(in.Home)); err != nil {
		c.Recorder.Eventf(in.Home, corev1.EventTypeWarning, "NotCreated", "cannot start the pod in %s yet: %v", c.Config.Host.Name, err)
		return err
	}
	c.started.Store(host.UID, true)
	return nil
}

// bind puts a home pod on the virtual node for the node that the host chose.
func (c *Controller) bind(ctx context.Context, in Input, hostNodeName string) error {
	name := ""
	if hostNode := c.Link.HostNodes.Get("", hostNodeName); hostNode != nil {
		name = chooseNode(in, hostNode)
	}
	if c.Link.Node(name) == nil {
		return fmt.Errorf("node %s of %s has no virtual node yet", hostNodeName, c.Config.Host.Name)
	}
	return client.IgnoreNotFound(c.Link.Home.Client.CoreV1().Pods(in.Home.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: in.Home.Name, UID: in.Home.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: name},
	}, metav1.CreateOptions{}))
}

// boundElsewhere reports whether a home pod is on a node that is not the link's. A node
// that does not exist may be a virtual one that is being made again.
func (c *Controller) boundElsewhere(ctx context.Context, home *corev1.Pod) (bool, error) {
	if home.Spec.NodeName == "" || c.Link.Node(home.Spec.NodeName) != nil {
		return false, nil
	}
	node, err := c.Link.Home.Client.CoreV1().Nodes().Get(ctx, home.Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return false, client.IgnoreNotFound(err)
	}
	// A virtual node that has lost its labels gets them back.
	unlabelled := node.Labels[contract.LinkLabel] == "" && node.Spec.ProviderID == contract.ProviderID(node.Name)
	return node.Labels[contract.LinkLabel] != c.Link.ID && !unlabelled, nil
}

// withdraw removes what the host has for a pod that runs elsewhere, and leaves the home pod alone.
func (c *Controller) withdraw(ctx context.Context, key types.NamespacedName, host *corev1.Pod) error {
	if err := c.discard(ctx, key); err != nil || host == nil {
		return err
	}
	if err := c.deleteHostPod(ctx, host, nil); err != nil {
		return err
	}
	return c.release(ctx, host)
}

// cordoned returns the link's nodes that are cordoned at home alone. The host's scheduler sees the others itself.
func (c *Controller) cordoned(pod *corev1.Pod) []string {
	if slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == corev1.TaintNodeUnschedulable) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	}) {
		return nil
	}
	var names []string
	for _, node := range c.Link.Nodes() {
		if node.Spec.Unschedulable && !nodes.CordonedByAgent(node) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}
