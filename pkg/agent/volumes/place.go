package volumes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// homeFirst is how long a claim with no class is left for a volume at home, if its
// pod may run there. Home looks for one every 15 seconds.
const homeFirst = 20 * time.Second

// place serves an unbound claim. Home's scheduler binds no pod before its claims,
// so a refusal reaches the pod as an event alone.
func (c *controller) place(ctx context.Context, claim, host *corev1.PersistentVolumeClaim) (time.Duration, error) {
	after, err := c.tryToPlace(ctx, claim, host)
	refusal, refused := errors.AsType[*link.Refusal](err)
	if !refused {
		return after, client.IgnoreNotFound(client.IgnoreAlreadyExists(err))
	}
	c.recorder.Event(claim, corev1.EventTypeWarning, refusal.Reason, refusal.Message)
	for _, pod := range c.waitingFor(client.ObjectKeyFromObject(claim)) {
		c.recorder.Event(pod, corev1.EventTypeWarning, refusal.Reason, refusal.Message)
	}
	return refusalPause, nil
}

func (c *controller) tryToPlace(ctx context.Context, claim, host *corev1.PersistentVolumeClaim) (time.Duration, error) {
	key := client.ObjectKeyFromObject(claim)
	offload, class := c.config.Offload(claim.Namespace), c.classes.Get("", storagehelpers.GetPersistentVolumeClaimClass(claim))
	// A claim has a volume under its own UID if home was restored from just before it was bound.
	adopting := holds(c.link.ID, host, cmp.Or(claim.Annotations[contract.AdoptAnnotation], string(claim.UID)))
	selected := claim.Annotations[storagehelpers.AnnSelectedNode]
	hostsOnly := slices.ContainsFunc(c.waitingFor(key), func(pod *corev1.Pod) bool { return c.config.OffloadOf(pod).Placement == contract.HostsOnly })
	switch {
	case c.standIns.Get("", contract.VolumeName(c.link.ID, string(claim.UID))) != nil:
		return 0, nil
	case adopting && classless(claim):
		return 0, c.classify(ctx, claim)
	case !adopting && selected != "" && class != nil && class.Name == contract.StorageClass && !usable(c.link.HomeNodes.Get("", selected)):
		return 0, c.unselect(ctx, claim)
	case adopting || c.link.Node(selected) != nil:
		err := c.bind(ctx, c.config, claim, class)
		if err == nil {
			c.recorder.Eventf(claim, corev1.EventTypeNormal, "Placed", "its volume is in %s, with the storage class %s",
				c.config.Host.Name, cmp.Or(c.config.Host.StorageClass, "that is the default there"))
		}
		return 0, err
	case selected != "": // It is another link's to bind, unless that is cut first.
		return refusalPause, nil
	case offload.Leaving || c.config.Leaving:
		return 0, nil
	case classless(claim) && len(c.waitingFor(key)) > 0:
		if wait := homeFirst - time.Since(claim.CreationTimestamp.Time); wait > 0 && !hostsOnly {
			return wait, nil
		}
		if hostsOnly || judgeSpec(claim) == nil {
			return 0, c.classify(ctx, claim)
		}
	case class != nil && class.Name == contract.StorageClass && slices.ContainsFunc(c.waitingFor(key), sawNoClass):
		// The scheduler can try a pod again before its own cache has the class, and then leaves it for five minutes.
		told, _ := time.Parse(time.RFC3339, claim.Annotations[contract.ClassifiedAnnotation]) // Never is long ago.
		if wait := time.Until(told.Add(max(2*time.Second, told.Sub(claim.CreationTimestamp.Time)))); wait > 0 {
			return wait, nil
		}
		return 0, c.classify(ctx, claim)
	case hostsOnly && judgeClass(claim, class) != nil && len(c.waitingFor(key)) > 0:
		return 0, judgeClass(claim, class)
	}
	return 0, nil
}

// usable is false of a virtual node that has gone, is cordoned or is not Ready.
func usable(node *corev1.Node) bool {
	return node != nil && !node.Spec.Unschedulable && contract.NodeReady(node)
}

// unselect has the scheduler choose again, as a provisioner does. It would otherwise consider no other node.
func (c *controller) unselect(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	next := claim.DeepCopy()
	delete(next.Annotations, storagehelpers.AnnSelectedNode)
	return patch(ctx, c.link.Home.Client.CoreV1().PersistentVolumeClaims(claim.Namespace).Patch, claim, next)
}

func sawNoClass(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodScheduled && strings.Contains(condition.Message, "unbound immediate PersistentVolumeClaims")
	})
}

// waitingFor returns the offloaded pods that use a claim, and that home has yet to place.
func (c *controller) waitingFor(claim types.NamespacedName) []*corev1.Pod {
	if c.config.Scheduling == contract.SchedulingHost { // Those come to the Step.
		return nil
	}
	var waiting []*corev1.Pod
	for _, cached := range c.using(claim) {
		if cached.NodeName != "" {
			continue
		}
		if pod := cached.Decode(); c.config.OffloadOf(pod).Selects(pod.Labels) {
			waiting = append(waiting, pod)
		}
	}
	return waiting
}

// using returns the home pods that use a claim, and have not finished.
func (c *controller) using(claim types.NamespacedName) []*cluster.Pod {
	return c.link.HomePods.By(cluster.ByClaim, claim.String())
}
