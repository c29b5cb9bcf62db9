package pods

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/contract"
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
	if wait := homeSchedulersTurn(in.Home, time.Now()); wait > 0 && !in.onTrial() {
		return wait, nil
	}
	err := c.createHostPod(ctx, withEphemeral(in))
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
	if in.onTrial() && ctx.Err() == nil && time.Since(contract.AssignmentOf(in.Home).Since) > max(waitForRoom(in, false), answerTime) {
		return c.refuseTrial(ctx, in, link.Refuse("NotCreated", "cannot make the pod in %s: %v", c.Config.Host.Name, err))
	}
	// Most errors pass before anyone could look.
	if ctx.Err() == nil && time.Since(in.Home.CreationTimestamp.Time) > 5*time.Second {
		c.Recorder.Eventf(in.Home, corev1.EventTypeWarning, "NotCreated", "cannot make the pod in %s yet: %v", c.Config.Host.Name, err)
	}
	return 0, err
}

// confirmCurrent asks home about a pod from before this replica led, or before a
// cut: another leader may since have run it, or a user deleted it.
func (c *Controller) confirmCurrent(ctx context.Context, home *corev1.Pod) error {
	const clockSkew = 5 * time.Second
	if home.CreationTimestamp.After(c.staleUntil.Load().Add(clockSkew)) {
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
	if err := c.translateIDs(ctx, in.Home, host); err != nil {
		return err
	}
	if err := c.check(in, host); err != nil {
		return err
	}
	if err := c.confirmCurrent(ctx, in.Home); err != nil {
		return err
	}
	if err := c.confirmRefusal(ctx, in.Home, host); err != nil {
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
	host.Finalizers = []string{unrecordedFinalizer}
	if err := c.setOwner(ctx, host); err != nil {
		return err
	}
	if contested(in.Home) || in.onTrial() {
		holdUntilBound(in.Home, host)
	}
	if in.onTrial() {
		host.Annotations[sentForAnnotation] = in.Node.Name
	}
	created, err := c.fencing.create(ctx, host)
	if err == nil {
		c.reportDifferences(in, host, created)
		return nil
	}
	if errors.Is(err, context.Canceled) || isStale(err) {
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
		return refusedByHost(c.Config.Host.Name, host, err)
	}
	return err
}

// confirmRefusal tries a pod that the host has refused as a dry run, so that its Secrets do not cross again at every try.
func (c *Controller) confirmRefusal(ctx context.Context, home, host *corev1.Pod) error {
	if !showsInDryRun(home.Status.Message) {
		return nil
	}
	trial := host.DeepCopy()
	trial.Spec.ServiceAccountName = "" // Its account has not crossed either.
	_, err := c.Link.Host.Client.CoreV1().Pods(host.Namespace).Create(ctx, trial, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err == nil {
		return nil
	}
	if refusal := refusedByHost(c.Config.Host.Name, host, err); showsInDryRun(refusal.Error()) {
		return refusal
	}
	return nil
}

// reportDifferences tells the user how a new host pod differs from the home pod.
func (c *Controller) reportDifferences(in Input, sent, made *corev1.Pod) {
	if m := mutationsOf(&sent.Spec, &made.Spec); len(m.changes) > 0 {
		kind, reason, message := m.event(c.Config.Host.Name)
		c.Recorder.Event(in.Home, kind, reason, message)
	}
	if warning := hostnameWarning(in); warning != "" {
		c.Recorder.Event(in.Home, corev1.EventTypeWarning, "HostnameNotSet", warning)
	}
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
	if in.Node == nil {
		return checkCordons(in, c.Link.HostNodes.List())
	}
	if c.Config.Nodes.Mode == contract.NodesPerNode || made(in.Home) {
		return nil
	}
	for _, group := range nodes.Groups(c.Config, c.Link.HostNodes.List()) {
		if group.Name != in.Node.Name {
			continue
		}
		// The host's autoscaler adds a node only for a pod that it sees.
		if elastic := c.Config.ElasticOf(group.Name); elastic != nil {
			return checkFit(c.Config, host, append(group.Members, &corev1.Node{Status: corev1.NodeStatus{Allocatable: elastic.Node()}}))
		}
		return cmp.Or(checkDrained(c.Config, in.Home, group.Members), checkFit(c.Config, host, group.Members))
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
func (c *Controller) translate(ctx context.Context, in Input) (*corev1.Pod, error) {
	host, err := Translate(in)
	if err == nil {
		err = c.translateIDs(ctx, in.Home, host)
	}
	if err != nil {
		return nil, err
	}
	return host, c.applySteps(in, host)
}
