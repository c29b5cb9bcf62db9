package copies

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// This file holds all that the agent knows of Volcano's phases. A job's controller makes no pod while
// its PodGroup is Pending, and only a scheduler ends that. No host's can, as a group follows its pods.

const (
	// homeSchedulersTurn is how long a new PodGroup is left to a Volcano scheduler at home, which looks every second.
	homeSchedulersTurn = 3 * time.Second
	// hostSchedulersTurn is how long a PodGroup may be Pending in a host before its pods are told.
	hostSchedulersTurn = 4 * time.Second
	// warnAgainAfter keeps that event from expiring while the pods wait.
	warnAgainAfter = 10 * time.Minute
)

func (k kind) volcano() bool { return k.group() && k.Resource.Group == contract.VolcanoGroup }

type groupPhase string

const (
	noPhase      groupPhase = ""
	phasePending groupPhase = "Pending"
	phaseInqueue groupPhase = "Inqueue"
)

func phaseOf(group *unstructured.Unstructured) groupPhase {
	phase, _, _ := unstructured.NestedString(group.Object, "status", "phase")
	return groupPhase(phase)
}

func admitted(group *unstructured.Unstructured) bool {
	return phaseOf(group) != noPhase && phaseOf(group) != phasePending
}

// unjudged is true of a PodGroup whose status is still the one that it was made with.
func unjudged(group *unstructured.Unstructured) bool {
	statusWritten := slices.ContainsFunc(group.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" })
	return phaseOf(group) == noPhase || phaseOf(group) == phasePending && group.GetGeneration() == 1 && !statusWritten
}

// letPodsBeMade admits a PodGroup with no pods, which no scheduler at home has judged. The
// gang then queues in the host that it is sent to. It returns when to look again.
func (c *Copier) letPodsBeMade(ctx context.Context, k key) (time.Duration, error) {
	cached := c.watches[scope{k.Kind, k.Namespace}].home.Get(k.Namespace, k.Name)
	if !k.Kind.volcano() || c.leaving(k.Namespace) || cached == nil || c.histories.get(k).started == cached.UID {
		return 0, nil
	}
	h := c.histories.change(k, func(h *history) { h.firstSeen = h.firstSeen.or(cached.UID, time.Now()) })
	if wait := time.Until(h.firstSeen.at.Add(homeSchedulersTurn)); wait > 0 {
		return wait, nil
	}
	home, err := get(ctx, c.originals(k), k.Name)
	if home == nil || home.GetUID() != cached.UID {
		return 0, err
	}
	if unjudged(home) && !c.membersOf(k.Kind, home).live {
		if err := c.admit(ctx, k, home); err != nil {
			return 0, err
		}
	}
	c.histories.change(k, func(h *history) { h.started = home.GetUID() })
	return 0, nil
}

// takeBackPending undoes a host's Pending at home as the group leaves that host. Its controller would otherwise replace no pod.
func (c *Copier) takeBackPending(ctx context.Context, k key) error {
	if !k.Kind.volcano() {
		return nil
	}
	host, err := get(ctx, c.copies(k), k.Name)
	if host == nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		home, err := get(ctx, c.originals(k), k.Name)
		if home == nil {
			return err
		}
		// The host may have moved on since it last reported.
		reported := []any{host.Object["status"], c.histories.get(k).report.stored}
		hostsWord := slices.ContainsFunc(reported, func(status any) bool { return equality.Semantic.DeepEqual(status, home.Object["status"]) })
		if admitted(home) || !hostsWord && !unjudged(home) || c.membersOf(k.Kind, home).onlyElsewhere() {
			return nil
		}
		return c.admit(ctx, k, home)
	})
}

func (c *Copier) admit(ctx context.Context, k key, home *unstructured.Unstructured) error {
	_, err := c.setStatus(ctx, k, home, map[string]groupPhase{"phase": phaseInqueue})
	return client.IgnoreNotFound(err)
}

// explainPending tells the pods of a PodGroup that the host does not admit, since Volcano
// gives the cause only in its scheduler's log. It returns when to look again.
func (c *Copier) explainPending(k key, p pair) time.Duration {
	now := time.Now()
	if admitted(p.host) {
		c.histories.change(k, func(h *history) { h.pendingSince, h.warnedAt = seen{}, time.Time{} })
		c.setHoldup(k, p.home, "")
		return 0
	}
	h := c.histories.change(k, func(h *history) { h.pendingSince = h.pendingSince.or(p.host.GetUID(), now) })
	due := h.pendingSince.at.Add(hostSchedulersTurn)
	if h.warnedAt.After(h.pendingSince.at) {
		due = h.warnedAt.Add(warnAgainAfter)
	}
	why := whyPending(c.config.Host.Name, p.host)
	if now.Before(h.pendingSince.at.Add(hostSchedulersTurn)) {
		why = ""
	}
	c.setHoldup(k, p.home, why)
	if now.Before(due) {
		return due.Sub(now)
	}
	for _, pod := range c.membersOf(k.Kind, p.home).here {
		if pod.Status.Phase == corev1.PodPending {
			c.recorder.Event(pod, corev1.EventTypeWarning, "GroupNotAdmitted", why)
		}
	}
	c.histories.change(k, func(h *history) { h.warnedAt = now })
	return warnAgainAfter
}

// whyPending lists the causes, because a link may not read a host's Queues.
func whyPending(host string, group *unstructured.Unstructured) string {
	queue, _, _ := unstructured.NestedString(group.Object, "spec", "queue")
	queue = cmp.Or(queue, "default")
	const open = "Only Volcano's controller opens a Queue, so run it there beside the scheduler"
	if phaseOf(group) == noPhase {
		return fmt.Sprintf("no scheduler in %[1]s has looked at PodGroup %[2]s; check that Volcano's runs there, and that Queue %[3]s exists there and is Open. %[4]s",
			host, group.GetName(), queue, open)
	}
	return fmt.Sprintf("PodGroup %[2]s is Pending in %[1]s, where Queue %[3]s is full or is not Open; check its status.state there. %[4]s",
		host, group.GetName(), queue, open)
}
