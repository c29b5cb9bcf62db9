package chaos

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/podtest"
)

// state is the lab at one time, with the reports since the wait began.
type state struct {
	objects
	head    commit
	reports []report
}

// settle waits for the end state. Then it uses the fleet as its owner would.
func (w *world) settle() faults.Violations {
	if found := w.await(state.amiss); len(found) > 0 {
		return found
	}
	w.story.tell("the fleet has settled")
	var found faults.Violations
	try := func(of faults.Invariant, do func() error) {
		ctx, cancel := context.WithTimeout(w.Context(), lab.Patience(w))
		defer cancel()
		if err := lab.Poll(ctx, do); err != nil {
			found.Add(of, "%v", err)
		}
	}
	began := time.Now()
	for _, l := range links {
		script := fmt.Sprintf(`for name in web.%s %s; do until answer=$(ask $name); do sleep 0.5; done; report $name $answer; done; report %s`, l.namespace, homeAPI, isNew)
		try(recovers, func() error { return w.create(l.home, job(l.namespace, lab.KubectlImage, script)) })
	}
	for _, command := range []string{"status", "diff"} {
		try(equalsGit, func() error { return w.lab.Exclave(w, command, w.repo.Dir).Err() })
	}
	try(recovers, func() error { return w.lab.Cluster(east).Kubectl(w, "-n", batch, "exec", "bare", "--", "true").Err() })
	try(recovers, func() error {
		written := w.reports.all()
		file := w.lab.Cluster(hq).Kubectl(w, "-n", shop, "exec", "ledger-0", "--", "cat", "/mnt/record")
		if file.Err() == nil {
			found = append(found, lostEntries(written, file.Stdout)...)
		}
		return file.Err()
	})
	try(recovers, func() error {
		done := slices.DeleteFunc(since(w.reports.all(), began), func(r report) bool { return r.what != isNew })
		return podtest.Want(len(done) >= len(links), "only %d of the new Jobs have reached their Service and their API server", len(done))
	})
	return found
}

func since(reports []report, began time.Time) []report {
	return slices.DeleteFunc(slices.Clone(reports), func(r report) bool { return r.at.Before(began) })
}

// await returns what is still amiss when its patience ends.
func (w *world) await(amiss func(state) faults.Violations) (found faults.Violations) {
	ctx, cancel := context.WithTimeout(w.Context(), 2*lab.Patience(w))
	defer cancel()
	began, said := time.Now(), ""
	_ = lab.Poll(ctx, func() error {
		now := state{w.history.now(), w.repo.head(), since(w.reports.all(), began)}
		w.keepCallers(now.objects)
		found = amiss(now)
		if text := found.String(); text != said {
			said = text
			w.story.journal.Print("TEST waits:\n", text)
		}
		return podtest.Want(len(found) == 0, "it has not settled")
	})
	return found
}

func (s state) amiss() faults.Violations {
	return slices.Concat(s.nodes(), s.workloads(), s.pairs(), s.calls(), s.endpoints(), s.git(), s.isolation())
}

func (s state) nodes() (found faults.Violations) {
	for _, l := range links {
		at := id{l.home, "Node", "", l.node}
		if node, ok := s.objects[at].(*corev1.Node); !ok || podtest.NodeReady(node) != nil || node.Spec.ProviderID == "" {
			found.Add(recovers, "%s: %s", at, describe(s.objects[at]))
		}
	}
	return found
}

// workloads covers Exclave's own too.
func (s state) workloads() (found faults.Violations) {
	for at, o := range s.objects {
		done := true
		switch o := o.(type) {
		case *appsv1.Deployment:
			done = o.Status.ObservedGeneration == o.Generation && allAre(*o.Spec.Replicas, o.Status.Replicas, o.Status.UpdatedReplicas, o.Status.ReadyReplicas)
		case *appsv1.StatefulSet:
			done = o.Status.ObservedGeneration == o.Generation && allAre(*o.Spec.Replicas, o.Status.Replicas, o.Status.UpdatedReplicas, o.Status.ReadyReplicas)
		case *batchv1.Job:
			done = jobFinished(o)
		case *corev1.Pod:
			done = running(o) || finished(o) && !going(o)
		}
		if !done {
			found.Add(recovers, "%s: %s", at, describe(o))
		}
	}
	for _, c := range callers {
		if !running(s.objects[c.id()]) {
			found.Add(recovers, "%s does not run", c.id())
		}
	}
	return sorted(found)
}

func allAre(want int32, counts ...int32) bool {
	return slices.Min(counts) == want && slices.Max(counts) == want
}

// pairs finds host pods that are orphans, and home pods that only seem to run.
func (s state) pairs() (found faults.Violations) {
	for _, l := range links {
		for _, at := range s.where("Pod", func(at id, _ object) bool { return at.namespace == l.namespace }) {
			home, host := s.pod(id{l.home, "Pod", at.namespace, at.name}), s.pod(id{l.host, "Pod", at.namespace, at.name})
			switch paired := home != nil && host != nil && homeUID(host) == home.UID; {
			case at.inHost() && (!paired || finished(home) && !finished(host)):
				found.Add(recovers, "%s is an orphan", at)
			case at.atHome() && live(home) && (!paired || !live(host)):
				found.Add(recovers, "%s has no host pod", at)
			}
		}
	}
	return found
}

// calls wants each caller's last call to each target answered, and each of the target's pods to have given an answer.
func (s state) calls() (found faults.Violations) {
	for _, c := range callers {
		for _, name := range c.calls {
			var answers []string
			for _, r := range s.reports {
				if pod := s.pod(c.id()); pod != nil && r.pod == pod.UID && r.what == name {
					answers = append(answers, r.text)
				}
			}
			if len(answers) == 0 || answers[len(answers)-1] == "" {
				found.Add(recovers, "%s gets no answer from %s", c.id(), name)
			}
			for _, at := range s.where("Pod", func(at id, o object) bool { return running(o) && answersFor(name, at, o) }) {
				if !slices.Contains(answers, string(s.objects[at].GetUID())) {
					found.Add(recovers, "%s has no answer from %s", c.id(), at)
				}
			}
		}
	}
	return found
}

// endpoints finds those that an agent has left at home for a pod that is no more.
func (s state) endpoints() (found faults.Violations) {
	for _, at := range s.where("EndpointSlice", func(at id, o object) bool { return at.atHome() && o.GetLabels()[contract.LinkLabel] != "" }) {
		for _, endpoint := range s.objects[at].(*discoveryv1.EndpointSlice).Endpoints {
			if ref := endpoint.TargetRef; ref != nil && s.pod(id{at.cluster, "Pod", at.namespace, ref.Name}) == nil {
				found.Add(recovers, "%s still leads to %s", at, ref.Name)
			}
		}
	}
	return found
}

func (s state) git() (found faults.Violations) {
	for _, l := range links {
		for _, at := range []id{{l.home, "ConfigMap", "default", "settings"}, {l.home, "Secret", l.namespace, "settings"}, {l.host, "Secret", l.namespace, "settings"}} {
			if value := valueOf(s.objects[at]); value != strconv.Itoa(s.head.value) {
				found.Add(equalsGit, "%s has %q, and Git has %d", at, value, s.head.value)
			}
		}
	}
	for at, o := range s.objects {
		if image := imageOf(o); at.namespace == system && image != "" && image != s.head.image {
			found.Add(equalsGit, "%s has %s", at, image)
		}
	}
	return sorted(found)
}

func (s state) isolation() (found faults.Violations) {
	if s.objects[isolation] == nil {
		found.Add(isolated, "%s is missing", isolation)
	}
	return found
}

func sorted(found faults.Violations) faults.Violations {
	slices.SortFunc(found, func(a, b faults.Violation) int { return strings.Compare(a.What, b.What) })
	return found
}
