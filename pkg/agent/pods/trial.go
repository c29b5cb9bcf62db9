package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// A pod that the placer has sent is on trial: its host pod is made while it is unbound, and is held
// as a contested one is. Until the hold is lifted it has done nothing, and can be removed or made again.
const (
	// sentForAnnotation on such a host pod names the virtual node that it was made for.
	sentForAnnotation = ownPrefix + "sent-for"
	// waitingInHost is the reason of a pod that the host has yet to find a node for.
	waitingInHost = "WaitingInHost"
)

// onTrial is true of an unbound pod that is this link's because the placer sent it.
func (in Input) onTrial() bool { return in.Node != nil && in.Home.Spec.NodeName == "" }

// hasPlacer is false of a pod whose policy has been renamed or taken off the link, or that no placer has sent.
func hasPlacer(in Input) bool { return in.Link.Policies()[in.Home.Labels[contract.PlacedByLabel]] }

// abandon frees the room that such a pod holds in the host. The link may no longer write its status.
func (c *Controller) abandon(ctx context.Context, in Input, host *corev1.Pod) error {
	if host == nil {
		return nil
	}
	if err := c.confirmCurrent(ctx, in.Home); errors.Is(err, errBehind) { // It may have been bound.
		return nil
	} else if err != nil {
		return err
	}
	if host.DeletionTimestamp == nil {
		c.Recorder.Eventf(in.Home, corev1.EventTypeWarning, "NotAllowed",
			"the pod has left %s, which its OffloadPolicy no longer uses; if it goes on waiting, delete it and make it again", c.Config.Host.Name)
	}
	return c.withdraw(ctx, client.ObjectKeyFromObject(in.Home), host)
}

// held is true of a host pod that was made on trial, until its home pod records that it may have started.
func held(home, host *corev1.Pod) bool {
	return host.Annotations[sentForAnnotation] != "" && !made(home)
}

// misplaced is true of a held host pod whose home pod has been recalled, or is for another node now.
func misplaced(home, host *corev1.Pod) bool {
	node := host.Annotations[sentForAnnotation]
	return held(home, host) && node != home.Spec.NodeName && node != contract.SentFor(home)
}

// spoilt is true of a held host pod that the host has deleted, evicted or turned away.
func spoilt(home, host *corev1.Pod) bool {
	return held(home, host) && (host.DeletionTimestamp != nil || host.Status.Phase == corev1.PodFailed && host.Status.Reason != "")
}

// remake clears away a spoilt host pod, so that the pod is made again and does not fail for something that it never did.
func (c *Controller) remake(ctx context.Context, in Input, host *corev1.Pod) (time.Duration, error) {
	_, err := c.Link.Host.Client.CoreV1().ConfigMaps(host.Namespace).Get(ctx, holdName(in.Home), metav1.GetOptions{})
	switch {
	case err == nil && !in.onTrial(): // It was let start a moment before.
		return c.follow(ctx, in, host)
	case err != nil && !apierrors.IsNotFound(err):
		return 0, err
	case in.onTrial() && contract.AssignmentOf(in.Home).State != contract.Offered:
		refusal := link.Refuse(link.RefusedByHost, "%s removed the pod before it could start; see its events, and that cluster's nodes", c.Config.Host.Name)
		if _, err := c.refuseTrial(ctx, in, refusal); err != nil {
			return 0, err
		}
	}
	return c.clearAway(ctx, host)
}

// watchTrial tells the placer whether the host has scheduled a pod.
func (c *Controller) watchTrial(ctx context.Context, in Input, host *corev1.Pod) (time.Duration, error) {
	if host.Spec.NodeName != "" {
		message := fmt.Sprintf("it has a node in %s, and starts once it is bound at home, which waits for the rest of its group; if that lasts, see its PodScheduled condition", c.Config.Host.Name)
		_, err := c.reportTrial(ctx, in.Home, contract.ScheduledInHost, waitingInHost, message)
		return 0, err
	}
	holdup := c.Copier.Holdup(in.Home)
	state, message := contract.Sent, cmp.Or(holdup, waitingMessage(in, host))
	left := c.waitLeft(in, host, contract.AssignmentOf(in.Home).Since)
	if left == 0 {
		state = contract.Stuck
	} else if !unschedulable(host) && holdup == "" { // Its scheduler is about to answer.
		return left, nil
	}
	news, err := c.reportTrial(ctx, in.Home, state, waitingInHost, message)
	if news {
		c.Recorder.Event(in.Home, corev1.EventTypeWarning, waitingInHost, message)
	}
	return left, err
}

// refuseTrial shows why a pod stays out of the host. No refusal is final, since another host may take the pod.
func (c *Controller) refuseTrial(ctx context.Context, in Input, refusal *link.Refusal) (time.Duration, error) {
	waited, state := time.Since(contract.AssignmentOf(in.Home).Since), contract.Sent
	left := max(waitForRoom(in, false), answerTime) - waited
	after := min(max(waited/4, time.Second), 30*time.Second)
	// The placer had counted on that quota, and would have chosen another host without it.
	if left <= 0 || refusal.Final || refusal.Reason == "OverQuota" && waited > 3*time.Second {
		state = contract.Stuck
	} else {
		after = min(after, left)
	}
	news, err := c.reportTrial(ctx, in.Home, state, refusal.Reason, refusal.Message)
	if news {
		c.Recorder.Event(in.Home, corev1.EventTypeWarning, refusal.Reason, refusal.Message)
	}
	return after, err
}

// reportTrial writes how a trial stands, unless the placer has taken the next step. It reports whether the message is new.
func (c *Controller) reportTrial(ctx context.Context, home *corev1.Pod, state contract.AssignmentState, reason, message string) (bool, error) {
	a := contract.AssignmentOf(home)
	if a.State == contract.Offered {
		return false, nil
	}
	if a.State != contract.Stuck || state != contract.Sent {
		a.State = state
	}
	next := withAssignment(home, a, reason, message)
	if equality.Semantic.DeepEqual(home, next) {
		return false, nil
	}
	_, err := c.Link.Home.Client.CoreV1().Pods(home.Namespace).UpdateStatus(ctx, next, metav1.UpdateOptions{})
	return err == nil && contract.PodCondition(&home.Status, contract.Offloaded).Message != message, client.IgnoreNotFound(err)
}

func withAssignment(home *corev1.Pod, a contract.Assignment, reason, message string) *corev1.Pod {
	next := home.DeepCopy()
	next.Annotations[contract.AssignmentAnnotation] = a.String()
	setCondition(&next.Status, corev1.PodCondition{Type: contract.Offloaded, Status: corev1.ConditionFalse, Reason: reason, Message: message}, now())
	// A pod with no gate may yet go to a real node, whose kubelet would leave these standing.
	if contract.Gated(home) || home.Status.Reason != "" {
		next.Status.Reason, next.Status.Message = reason, message
	}
	return next
}

// answerRecall gives a recalled pod back to the placer, once the host confirms that it has no host pod.
func (c *Controller) answerRecall(ctx context.Context, key types.NamespacedName) error {
	cached := c.Link.HomePods.Get(key.Namespace, key.Name)
	if cached == nil || cached.SentTo != c.Link.ID {
		return nil
	}
	home := cached.Decode()
	a := contract.AssignmentOf(home)
	if a.State != contract.Recalled {
		return nil
	}
	if gone, err := c.confirmGone(ctx, Input{Home: home, Offload: c.Config.OffloadOf(home)}); err != nil || !gone {
		return err
	}
	next := withAssignment(home, contract.Assignment{Pod: a.Pod, State: contract.Unsent, Tried: a.Tried}, contract.PlacingAgain,
		fmt.Sprintf("it has left %s, and is placed again; if that lasts, see that the home's links are Ready", c.Config.Host.Name))
	delete(next.Labels, contract.SentToLabel)
	_, err := c.Link.Home.Client.CoreV1().Pods(home.Namespace).UpdateStatus(ctx, next, metav1.UpdateOptions{})
	return client.IgnoreNotFound(err)
}
