package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/podtest"
)

// settle waits for the end state, and returns what is still amiss when its patience runs out.
// That is said once, so that later sequences neither wait for it nor fail by it.
func (w *world) settle() (amiss faults.Violations) {
	for _, m := range w.everyone() {
		if lastWords, died := m.revive(); died {
			amiss.Add(recovers, "%s exited:\n%s", m.name, lastWords)
		}
	}
	ctx, cancel := context.WithTimeout(w.Context(), lab.Patience(w))
	defer cancel()
	var left faults.Violations
	_ = lab.Poll(ctx, func() error {
		objects, head := w.history.now(), w.repo.head()
		left = slices.DeleteFunc(slices.Concat(differences(objects, head), w.completions.missing(head), strays(objects, head)), func(v faults.Violation) bool { return w.said[v] })
		if len(left) == 0 && len(w.said) == 0 {
			// Only Exclave's own renderer knows what it generates.
			if diff := w.lab.Exclave(w, "diff", w.repo.Dir); diff.Code != 0 {
				left.Add(equalsGit, "%s", diff)
			}
		}
		if len(left) > 0 {
			return errors.New("not yet")
		}
		return nil
	})
	for _, v := range left {
		w.said[v] = true
	}
	return append(amiss, left...)
}

// waitOut returns what is still amiss when its patience runs out.
func (w *world) waitOut(amiss func(objects map[id]object, head commit) faults.Violations) (left faults.Violations) {
	ctx, cancel := context.WithTimeout(w.Context(), lab.Patience(w))
	defer cancel()
	_ = lab.Poll(ctx, func() error {
		left = amiss(w.history.now(), w.repo.head())
		return podtest.Want(len(left) == 0, "not yet")
	})
	return left
}

// heldUp finds what is behind Git, and is neither a bad, broken or suspended App nor depends on one.
func heldUp(objects map[id]object, head commit) (found faults.Violations) {
	for _, cluster := range clusters {
		state := stateOf(objects[stateID(cluster)])
		if state.Judged != head.revision() || state.Revision != head.revision() || strings.Contains(fmt.Sprint(state.Apps.NotReady), " Progressing:") {
			found.Add(standsAlone, "%s is not at rest on %s: %+v", cluster, head, state)
		}
		for _, p := range head.parts(app.present) {
			if slices.ContainsFunc(append(p.dependencies(), p), func(needed part) bool { return head.apps[needed].troubled() }) {
				continue
			}
			if reason := state.notReady(head.apps[p].name); reason != "" {
				found.Add(standsAlone, "%s is not Ready in %s: %s", head.apps[p], cluster, reason)
			}
			for _, at := range p.lasting(cluster) {
				if valueOf(objects[at]) != head.value(p) {
					found.Add(standsAlone, "%s should hold %s: %s", at, head.value(p), describe(objects[at]))
				}
			}
		}
	}
	return found
}

// differences compares each cluster's manifests and state with a commit.
func differences(objects map[id]object, head commit) (found faults.Violations) {
	for _, cluster := range clusters {
		if state := stateOf(objects[stateID(cluster)]); state.Revision != head.revision() || state.Status.Reason != "Ready" || state.Status.Leaving.Count > 0 {
			found.Add(equalsGit, "%s is not at rest on %s: %+v", cluster, head, state)
		} else if state.Judged != head.revision() || state.Apps.Count != len(head.parts(app.present)) || len(state.Apps.NotReady.First) > 0 {
			found.Add(equalsGit, "the Apps in %s are not Ready on %s: %+v", cluster, head, state)
		}
		for p := range partCount {
			found = append(found, appDifferences(objects, head, p, cluster)...)
		}
	}
	for at, value := range head.values {
		want := map[string]string{"value": value, "same": "always"}
		switch o := objects[at]; {
		case at.kind == job && o != nil:
			found.Add(equalsGit, "%s has not expired: %s", at, describe(o))
		case at.kind == job:
		case o == nil || o.GetLabels()[fleetLabel] != fleetName || (at.kind == configMap || at.kind == secret) && !maps.Equal(dataOf(o), want):
			found.Add(equalsGit, "%s should hold %s: %s %v", at, value, describe(o), dataOf(o))
		}
	}
	for at, o := range objects {
		switch {
		case isLockout(at), at == fallbackID(at.cluster):
			found.Add(equalsGit, "%s has outlasted the revert", at)
		case at.namespace == apps && writtenByExclave(o) && head.values[at] == "" && !slices.Contains(neverDeleted(at.cluster), at):
			found.Add(equalsGit, "%s is not in Git: %s", at, describe(o))
		}
	}
	return found
}

// appDifferences compares one App's objects in one cluster with a commit.
func appDifferences(objects map[id]object, head commit, p part, cluster string) (found faults.Violations) {
	wanted := head.objectsOf(p, cluster)
	for _, at := range wanted {
		if o := objects[at]; o == nil || o.GetLabels()[fleetLabel] != fleetName || !maps.Equal(dataOf(o), head.dataIn(p, at)) {
			found.Add(equalsGit, "%s should hold %v: %s %v", at, head.dataIn(p, at), describe(o), dataOf(o))
		}
	}
	for at, o := range objects {
		if owner, isApps := partOf(at); isApps && owner == p && at.cluster == cluster && !slices.Contains(wanted, at) {
			found.Add(equalsGit, "%s is not in Git: %s", at, describe(o))
		}
	}
	return found
}

// strays finds the pods that should have gone or be running, and the Secrets that should have left a host.
func strays(objects map[id]object, head commit) (found faults.Violations) {
	for at, o := range objects {
		p, _ := o.(*corev1.Pod)
		node, _ := o.(*corev1.Node)
		switch {
		case isBystander(o):
		case node != nil && podtest.NodeReady(node) != nil:
			found.Add(recovers, "%s is not Ready", at)
		case p != nil && (!stays(at) || p.Status.Phase != corev1.PodRunning && !isSquatted(at)):
			found.Add(recovers, "%s is still there: %s", at, describe(o))
		case at.cluster == home || at.kind != secret || at.namespace == system || at.namespace == apps || at.namespace == shop:
		case !head.lets(at.namespace, at.cluster):
			found.Add(secretsStay, "%s is still there", at)
		case !stays(at) && o.GetLabels()["exclave.dev/token"] == "":
			found.Add(secretsStay, "%s is still there, and no pod uses it", at)
		}
	}
	for _, host := range hosts {
		if at := (id{host, secret, open, "resident-" + host}); objects[id{host, pod, open, at.name}] != nil && objects[at] == nil {
			found.Add(recovers, "%s is missing", at)
		}
	}
	return found
}
