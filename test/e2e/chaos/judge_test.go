package chaos

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/faults"
)

// record is all that has happened in a lab. The checks read nothing else.
type record struct {
	changes   []change
	reports   []report
	deletions map[types.UID]deletion
	attempts  []attempt
	nodes     map[types.UID]nodeDeletion
}

func (w *world) record() record {
	// In this order, the changes have each pod that has reported, and the audit log each deletion among the changes.
	reports := w.reports.all()
	changes, err := w.history.all()
	if err != nil {
		w.Fatalf("etcd's history has a gap: %v", err)
	}
	deletions, attempts := w.readAudit()
	return record{changes, reports, deletions, attempts, w.cloud.deletions()}
}

func (r record) judge() faults.Violations {
	pods := r.offloadedPods()
	return slices.Concat(secondRuns(pods), secondStarts(pods, r.reports), stops(pods), r.wrongAnswers(), r.wrongWrites(), r.trespasses())
}

func (r record) count(tally *faults.Tally) {
	for _, c := range r.changes {
		if c.restored {
			tally.Add("(objects that a restore changed)")
		} else {
			tally.Add("(writes judged)")
		}
	}
	for _, report := range r.reports {
		switch {
		case report.what == started:
			tally.Add("(containers that started)")
		case report.what == wrote:
			tally.Add("(entries written to the volume)")
		case report.what == isNew:
		case report.text == "":
			tally.Add("(calls that failed)")
		default:
			tally.Add("(calls answered, and judged)")
		}
	}
}

// answersFor reports whether a pod is one that a name may lead to.
func answersFor(name string, at id, pod object) bool {
	return slices.Contains(targets, target{name, at.cluster, at.namespace, pod.GetLabels()["app"]})
}

// wrongAnswers holds each answer to the pod that gave it. The API server must know a pod as the account that it has at home.
func (r record) wrongAnswers() (found faults.Violations) {
	pods := map[types.UID]change{}
	for _, c := range r.changes {
		if c.kind == "Pod" && c.now != nil {
			pods[c.now.GetUID()] = c
		}
	}
	for _, call := range r.reports {
		from := pods[call.pod]
		switch by, known := pods[types.UID(call.text)]; {
		case call.text == "", call.what == wrote:
		case call.what == homeAPI && call.text == "system:serviceaccount:"+from.namespace+":default":
		case !known:
			found.Add(rightAnswer, "%s %s called %s, and got %q", faults.Clock(call.at), from.id, call.what, call.text)
		case !answersFor(call.what, by.id, by.now):
			found.Add(rightAnswer, "%s %s called %s, and reached %s", faults.Clock(call.at), from.id, call.what, by.id)
		}
	}
	return found
}

// lostEntries wants every entry that was reported written to be in the file.
func lostEntries(reports []report, file string) (found faults.Violations) {
	entries := strings.Fields(file)
	for _, r := range reports {
		if r.what == wrote && !slices.Contains(entries, r.text) {
			found.Add(dataStays, "the entry of %s is not among the file's %d", faults.Clock(r.at), len(entries))
		}
	}
	return found
}

// wrongWrites are those that are wrong whatever came before.
func (r record) wrongWrites() (found faults.Violations) {
	for _, c := range r.changes {
		if of, what := r.judgeWrite(c); what != "" && !c.restored {
			found.Add(of, "%s %s %s", faults.Clock(c.seen), c.id, what)
		}
	}
	return found
}

func (r record) judgeWrite(c change) (faults.Invariant, string) {
	deleted := !going(c.old) && going(c.now)
	pod, isPod := c.now.(*corev1.Pod)
	switch {
	case isPod && c.atHome() && c.old == nil && !isSteered(pod):
		return steered, "was admitted as it came"
	case isPod && c.atHome() && pod.Spec.NodeName != "" && !(id{c.cluster, "Node", "", pod.Spec.NodeName}).virtualNode():
		return steered, "is on " + pod.Spec.NodeName
	case c.old == nil:
	case deleted && (c.kind == "PersistentVolume" || c.kind == "PersistentVolumeClaim"):
		return dataStays, "was deleted"
	case deleted && c.id == isolation:
		return isolated, "was deleted"
	case deleted && c.virtualNode() && r.nodes[c.old.GetUID()] == byCloud:
		return nodesStay, "had no providerID, so the cloud deleted it"
	case deleted && c.virtualNode() && r.nodes[c.old.GetUID()] == "":
		return nodesStay, "was deleted"
	case c.old.GetAnnotations()[bystander] != "" && deleted:
		return ownOnly, "was deleted"
	case c.old.GetAnnotations()[bystander] != "" && !sameContent(c.old, c.now):
		return ownOnly, "was changed"
	case c.kind == "Node" && !c.virtualNode() && (deleted || writtenByExclave(c.now)):
		return ownOnly, "was written"
	}
	return "", ""
}

// trespasses finds where an agent relied on the host to refuse.
func (r record) trespasses() (found faults.Violations) {
	theirs := map[id]bool{}
	for _, c := range r.changes {
		if c.now != nil && c.now.GetAnnotations()[bystander] != "" {
			theirs[c.id] = true
		}
	}
	for _, a := range r.attempts {
		if theirs[a.id] {
			found.Add(ownOnly, "%s a link asked to %s %s", faults.Clock(a.at), a.verb, a.id)
		}
	}
	return found
}

func isSteered(pod *corev1.Pod) bool {
	return pod.Spec.Affinity != nil && slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == contract.VirtualTaint })
}

// sameContent leaves a pod's node and status to the scheduler and the kubelet.
func sameContent(old, now object) bool {
	if _, isPod := old.(*corev1.Pod); isPod {
		return maps.Equal(old.GetLabels(), now.GetLabels()) && maps.Equal(old.GetAnnotations(), now.GetAnnotations()) && !writtenByExclave(now)
	}
	now = now.DeepCopyObject().(object)
	now.SetResourceVersion(old.GetResourceVersion())
	return equality.Semantic.DeepEqual(old, now)
}

func writtenByExclave(o object) bool {
	for _, entry := range o.GetManagedFields() {
		if strings.HasPrefix(entry.Manager, "exclave") {
			return true
		}
	}
	return false
}
