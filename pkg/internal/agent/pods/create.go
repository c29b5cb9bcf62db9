package pods

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/internal/agent/link"
	"github.com/exclave-dev/exclave/pkg/internal/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// unrecordedFinalizer holds a host pod until its home pod records that it was
// made. Without it, a crash in between could leave no trace that the pod had run.
const unrecordedFinalizer = ownPrefix + "unrecorded"

var errBehind = errors.New("a cache is behind")

func (c *Controller) create(ctx context.Context, in Input) (time.Duration, error) {
	if made(in.Home) {
		// A cache that has yet to show a new host pod looks just like a loss.
		if gone, err := c.confirmGone(ctx, in); err != nil || !gone {
			return 0, err
		}
		if wrote, err := c.writeStatus(ctx, in.Home, unreadyStatus(in.Home.Status, "Restoring", now())); err != nil || wrote {
			return 0, err
		}
	}
	err := c.createHostPod(ctx, in)
	if err == nil {
		return 0, nil
	}
	if _, paired := c.Link.Pair(in.Home.Namespace, in.Home.Name); !paired {
		c.quota.record(in.Home.UID, nil)
		c.Copier.Release(in.Home.UID)
	}
	if refusal, ok := errors.AsType[*link.Refusal](err); ok {
		return c.refuse(ctx, in, refusal)
	}
	if errors.Is(err, errBehind) { // Catching up brings the pod here again.
		return 0, nil
	}
	// Most errors pass before anyone could look.
	if ctx.Err() == nil && time.Since(in.Home.CreationTimestamp.Time) > 5*time.Second {
		c.Recorder.Eventf(in.Home, corev1.EventTypeWarning, "NotCreated", "cannot make the pod in %s yet: %v", c.Config.Host.Name, err)
	}
	return 0, err
}

// confirmCurrent asks home about a pod from before this leader's term, or before a
// cut: another leader may since have run it, or a user deleted it.
func (c *Controller) confirmCurrent(ctx context.Context, home *corev1.Pod) error {
	const clockSkew = 5 * time.Second
	if home.CreationTimestamp.After(c.doubted.Load().Add(clockSkew)) {
		return nil
	}
	live, err := c.Link.Home.Client.CoreV1().Pods(home.Namespace).Get(ctx, home.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && live.ResourceVersion != home.ResourceVersion {
		return errBehind
	}
	return err
}

func (c *Controller) createHostPod(ctx context.Context, in Input) error {
	if err := admit(in); err != nil {
		return err
	}
	host, err := Translate(in)
	if err != nil {
		return err
	}
	if err := c.check(in, host); err != nil {
		return err
	}
	if err := c.confirmCurrent(ctx, in.Home); err != nil {
		return err
	}
	if err := c.Copier.Ensure(ctx, in.Home); err != nil {
		return err
	}
	for _, step := range c.Steps {
		if step.Prepare != nil {
			if err := step.Prepare(ctx, in); err != nil {
				return err
			}
		}
	}
	if err := c.applySteps(in, host); err != nil {
		return err
	}
	host.Spec.EphemeralContainers, host.Finalizers = nil, []string{unrecordedFinalizer}
	_, err = c.Link.Host.Client.CoreV1().Pods(host.Namespace).Create(ctx, host, metav1.CreateOptions{})
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	// The pod may be there already, and a quota would say so before the name did.
	existing, getErr := c.liveHostPod(ctx, host.Namespace, host.Name)
	switch {
	case getErr != nil:
		return err
	case existing != nil && existing.Labels[contract.LinkLabel] == c.Link.ID && homeUID(existing) == in.Home.UID:
		return nil
	case existing != nil && existing.Labels[contract.LinkLabel] != c.Link.ID:
		return c.nameTaken(host)
	case existing == nil && (apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsNotFound(err)):
		return link.Refuse("RefusedByHost", "%s does not take the pod: %v", c.Config.Host.Name, err)
	}
	return err
}

// check refuses what it can before anything crosses.
func (c *Controller) check(in Input, host *corev1.Pod) error {
	if existing := c.Link.HostPods.Get(host.Namespace, host.Name); existing != nil && existing.Link != c.Link.ID {
		return c.nameTaken(host)
	}
	if err := checkSecurity(c.security, c.Config, host); err != nil {
		return err
	}
	if err := c.quota.reserve(in.Home.UID, host); err != nil {
		return err
	}
	if in.Node == nil || c.Config.Nodes.Mode == contract.NodesPerNode || made(in.Home) {
		return nil
	}
	for _, group := range nodes.Groups(c.Config, c.Link.HostNodes.List()) {
		if group.Name == in.Node.Name {
			return checkFit(c.Config, host, group.Members)
		}
	}
	return nil
}

func (c *Controller) nameTaken(host *corev1.Pod) error {
	return link.Refuse("NameTaken", "Pod %s/%s already exists in %s, and this link did not make it; rename the pod, or use namespaceMapping: Prefixed",
		host.Namespace, host.Name, c.Config.Host.Name)
}

func (c *Controller) applySteps(in Input, host *corev1.Pod) error {
	for _, step := range c.Steps {
		if step.Translate != nil {
			if err := step.Translate(in, host); err != nil {
				return err
			}
		}
	}
	return nil
}

// translate is Translate with the steps.
func (c *Controller) translate(in Input) (*corev1.Pod, error) {
	host, err := Translate(in)
	if err != nil {
		return nil, err
	}
	return host, c.applySteps(in, host)
}

// refuse shows why a pod stays out of the host, and returns when to try again.
func (c *Controller) refuse(ctx context.Context, in Input, refusal *link.Refusal) (time.Duration, error) {
	// A ReplicaSet has no backoff: failing its pods at once would make new ones without end.
	const replacementPause = 30 * time.Second
	home := in.Home
	age := time.Since(home.CreationTimestamp.Time)
	status := refusedStatus(home, refusal, now())
	if refusal.Final && (!replaceable(home) || age >= replacementPause) {
		status = failedStatus(status, refusal.Reason, refusal.Message, now())
	}
	news := home.Status.Message != refusal.Message
	if _, err := c.writeStatus(ctx, home, status); err != nil {
		return 0, err
	}
	if news {
		c.Recorder.Event(home, corev1.EventTypeWarning, refusal.Reason, refusal.Message)
	}
	if refusal.Reason == "OverQuota" { // Trying again costs no request.
		return time.Second, nil
	}
	return min(max(age/4, time.Second), 30*time.Second), nil
}

func now() metav1.Time { return metav1.Now().Rfc3339Copy() }
