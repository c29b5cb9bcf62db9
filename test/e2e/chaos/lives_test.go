package chaos

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/test/faults"
)

// life is every change to one pod.
type life struct {
	changes []change
	// deletion is zero if the audit log has none.
	deletion deletion
}

// offloadedPod is a home pod, and each host pod that was made for it.
type offloadedPod struct {
	home  *life
	hosts []*life
}

func (r record) offloadedPods() (pods []*offloadedPod) {
	lives, byHomeUID := map[types.UID]*life{}, map[types.UID]*offloadedPod{}
	// Homes come first, since a host pod may be seen before its home pod.
	for _, where := range []func(id) bool{id.atHome, id.inHost} {
		for _, c := range r.changes {
			if c.kind != "Pod" || !where(c.id) {
				continue
			}
			pod := c.pod()
			if lives[pod.UID] == nil {
				l := &life{deletion: r.deletions[pod.UID]}
				lives[pod.UID] = l
				if c.atHome() {
					byHomeUID[pod.UID] = &offloadedPod{home: l}
					pods = append(pods, byHomeUID[pod.UID])
				} else if of := byHomeUID[homeUID(pod)]; of != nil {
					of.hosts = append(of.hosts, l)
				}
			}
			lives[pod.UID].changes = append(lives[pod.UID].changes, c)
		}
	}
	return pods
}

// pod is as the change left it, or as it was before it went.
func (c change) pod() *corev1.Pod {
	if pod, ok := c.now.(*corev1.Pod); ok {
		return pod
	}
	return c.old.(*corev1.Pod)
}

func (l *life) first() change { return l.changes[0] }

func (l *life) ran() bool {
	return slices.ContainsFunc(l.changes, func(c change) bool {
		return c.pod().Status.Phase == corev1.PodRunning || c.pod().Status.Phase == corev1.PodSucceeded
	})
}

// restarted says when a container that had been seen to run was first replaced. A kubelet that
// dies between creating a container and starting it also counts a restart, though nothing ran.
func (l *life) restarted() (at time.Time, was bool) {
	if first := slices.IndexFunc(l.changes, func(c change) bool { return running(c.now) }); first >= 0 {
		for _, c := range l.changes[first:] {
			if restarts(c.now) > restarts(l.changes[first].now) {
				return c.seen, true
			}
		}
	}
	return at, false
}

// cause is why a pod first stopped being wanted where it was.
type cause string

const (
	notEnded         cause = "not ended"
	deletedByExclave cause = "deleted by Exclave"
	deletedByOthers  cause = "deleted"
	// ranOut is a kubelet's word in a host, and the agent's at home.
	ranOut cause = "marked as finished"
	// collected is Kubernetes' doing, after a Node has been missing for 40 s.
	collected cause = "collected with its node"
	undone    cause = "taken away, or unbound, by a restore"
)

// ending is a pod's first. A restore may bring the pod back, and cannot take back what was asked of Exclave meanwhile.
type ending struct {
	cause cause
	at    time.Time
	// exact is true of a time from the audit log. Any other is when the change was seen.
	exact bool
}

func (l *life) ending() ending {
	for _, c := range l.changes {
		switch pod := c.pod(); {
		case c.restored && (c.now == nil || pod.Spec.NodeName == "" && c.atHome()):
			return ending{undone, c.seen, false}
		case live(c.now):
		case disruption(pod) == "DeletionByPodGC":
			return ending{collected, c.seen, false}
		case !going(c.now):
			return ending{ranOut, c.seen, false}
		case l.deletion.byExclave:
			return ending{deletedByExclave, l.deletion.at, true}
		case l.deletion.at.IsZero():
			return ending{deletedByOthers, c.seen, false}
		default:
			return ending{deletedByOthers, l.deletion.at, true}
		}
	}
	return ending{cause: notEnded}
}

// precedes reports whether an ending came, or may have come, before a time.
func (e ending) precedes(t time.Time) bool {
	if !e.exact {
		t = t.Add(lag)
	}
	return e.cause != notEnded && !e.at.After(t)
}

// stops finds the pods that were stopped though nobody had asked for it. Exclave may end one of a pair only after
// the other has ended, and a cut may not have home evict a pod that is meant to stay.
func stops(pods []*offloadedPod) (found faults.Violations) {
	accuse := func(at time.Time, l *life, what string) {
		found.Add(keepsRunning, "%s %s (%.8s) %s", faults.Clock(at), l.first().id, l.first().pod().UID, what)
	}
	for _, p := range pods {
		home, spec := p.home.ending(), p.home.first().pod()
		if kept(spec) || spec.Spec.RestartPolicy == corev1.RestartPolicyNever {
			if i := slices.IndexFunc(p.home.changes, func(c change) bool { return disruption(c.pod()) == "DeletionByTaintManager" }); i >= 0 {
				accuse(p.home.changes[i].seen, p.home, "was evicted for its node's taint")
			}
		}
		for _, h := range p.hosts {
			host := h.ending()
			if at, was := h.restarted(); was && !host.precedes(at) {
				accuse(at, h, "had its container restarted")
			}
			switch {
			case !h.ran():
			case host.cause == deletedByExclave && (!home.precedes(host.at) || home.cause == ranOut && home.at.After(host.at)):
				accuse(host.at, h, "was deleted by Exclave while its home pod was wanted")
			case host.cause == ranOut && h.deletion.byExclave && !kept(spec) && !home.precedes(h.deletion.at):
				accuse(h.deletion.at, h, "was deleted by Exclave before home knew how it had ended")
			case (home.cause == deletedByExclave || home.cause == ranOut) && h.first().seen.Before(home.at) && !host.precedes(home.at):
				accuse(home.at, p.home, "was "+string(home.cause)+" while its host pod ran")
			}
		}
	}
	return found
}

// secondRuns finds each host pod that was made for a home pod which had had one. A StatefulSet's is meant to be made again.
func secondRuns(pods []*offloadedPod) (found faults.Violations) {
	for _, p := range pods {
		for i := 1; i < len(p.hosts) && !kept(p.home.first().pod()); i++ {
			if made := p.hosts[i].first(); !forgotten(p.home, p.hosts[i-1], made.seen) {
				found.Add(runsOnce, "%s %s was made a second time for one home pod", faults.Clock(made.seen), made.id)
			}
		}
	}
	return found
}

// forgotten is all that a restored etcd excuses: it left neither cluster with any trace of the earlier run.
// Either home was taken back to before it had recorded the run, and the host pod went before it was recorded again;
// or the host was taken back to before it had the pod, which home had yet to record.
func forgotten(home, earlier *life, again time.Time) bool {
	restored := earlier.ending().cause == undone
	for _, c := range home.changes {
		pod, _ := c.now.(*corev1.Pod)
		switch {
		case c.seen.After(again):
		case c.restored && pod != nil && !recordsARun(pod) && c.seen.After(earlier.first().seen):
			restored = true
		case recordsARun(pod) && c.seen.Before(again.Add(-lag)):
			restored = false
		}
	}
	return restored
}

// secondStarts counts what really ran. A host's restore that brings back a pod which had ended has
// the kubelet start it again, whether Exclave is there or not: that excuses one start.
func secondStarts(pods []*offloadedPod, reports []report) (found faults.Violations) {
	starts := map[types.UID]int{}
	for _, r := range reports {
		if r.what == started {
			starts[r.pod]++
		}
	}
	for _, p := range pods {
		allowed := len(p.hosts)
		for _, h := range p.hosts {
			for _, c := range h.changes {
				if c.restored && live(c.now) && !live(c.old) {
					allowed++
				}
			}
		}
		if first := p.home.first(); starts[first.pod().UID] > allowed {
			found.Add(runsOnce, "%s (%.8s) started %d times, from %d host pods", first.id, first.pod().UID, starts[first.pod().UID], len(p.hosts))
		}
	}
	return found
}
