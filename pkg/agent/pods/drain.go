package pods

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// Drain evicts the home pods of a Draining host, so that disruption budgets hold, until ctx ends.
func (c *Controller) Drain(ctx context.Context) error {
	if c.Config.Host.State != contract.Draining {
		return nil
	}
	told := map[types.UID]bool{}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		for _, pod := range c.Link.BoundPods() {
			// Until the node is cordoned, a pod's replacement could land on it again.
			if node := c.Link.Node(pod.NodeName); node == nil || !node.Spec.Unschedulable || pod.Finished || c.Config.Offload(pod.Namespace) == nil {
				continue
			}
			if why := c.evict(ctx, pod); why != "" && !told[pod.UID] && ctx.Err() == nil {
				told[pod.UID] = true
				c.Recorder.Eventf(pod.Decode(), corev1.EventTypeWarning, "NotDrained", "%s is Draining, and the pod stays for now: %s", c.Config.Host.Name, why)
			}
		}
	}, 2*time.Second)
	return nil
}

// evict returns why a pod cannot be moved yet, or "".
func (c *Controller) evict(ctx context.Context, cached *cluster.Pod) string {
	pod := cached.Decode()
	switch kind := ownerKind(pod); {
	case pod.DeletionTimestamp != nil, kind == "DaemonSet":
		return ""
	case kind == "":
		return "no controller would make it again; delete it yourself"
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Labels: map[string]string{contract.LinkLabel: c.Link.ID}},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
	}
	// A budget answers with Retry-After, and waiting for one pod would hold up the others.
	err := c.Link.Home.Client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").Body(eviction).MaxRetries(0).Do(ctx).Error()
	if client.IgnoreNotFound(err) != nil {
		return err.Error()
	}
	return ""
}
