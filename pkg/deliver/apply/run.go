package apply

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/render"
)

// A run is a manifest that runs to completion. It runs once for each text of it, so its receipt
// has to outlive the object. A fingerprint is odd, which leaves these even numbers free.
const (
	// runCreated is a run that is there, and has yet to be written whole.
	runCreated Receipt = 2 * (iota + 1)
	runSucceeded
	runFailed
	// runAbandoned is a run that was deleted before it ended.
	runAbandoned
)

func (r Receipt) ended() bool { return r == runSucceeded || r == runFailed || r == runAbandoned }

// Run remembers that one text of a manifest has run, for as long as a revert may bring that text back.
type Run struct {
	Digest  string  `json:"digest"`
	Receipt Receipt `json:"receipt,string"`
}

func digestOf(o render.Object) string {
	sum := sha256.Sum256(o.JSON)
	return hex.EncodeToString(sum[:12])
}

// LastRun is the latest text of the entry to have begun running, if any has.
func (e Entry) LastRun() Run {
	if e.Receipt != 0 && RunsOnce(e.Object) {
		return Run{digestOf(e.Object), e.Receipt}
	}
	return e.Ran
}

// after gives an entry whose text is new what is known of an earlier run of its object.
func (e Entry) after(ran Run) Entry {
	if ran != (Run{}) && ran.Digest == digestOf(e.Object) {
		e.Receipt = ran.Receipt
	} else if ran.Receipt.ended() {
		// One that has not ended is about to be deleted, and would have to begin again.
		e.Ran = ran
	}
	return e
}

// RunsOnce reports whether an object is a manifest that runs to completion.
func RunsOnce(o render.Object) bool {
	policy := ""
	if o.Kind == "Pod" {
		policy = gjson.GetBytes(o.JSON, "spec.restartPolicy").Str
	}
	return !o.Generated && isRunKind(RefOf(o), policy)
}

func isRunKind(r Ref, restartPolicy string) bool {
	switch r.Kind {
	case "Pod":
		return r.Is("", "Pod") && (restartPolicy == string(corev1.RestartPolicyNever) || restartPolicy == string(corev1.RestartPolicyOnFailure))
	case "Job":
		return r.Is("batch", "Job") || r.Is("batch.volcano.sh", "Job")
	case "Workflow":
		return r.Is("argoproj.io", r.Kind)
	case "JobSet":
		return r.Is("jobset.x-k8s.io", r.Kind)
	case "PipelineRun", "TaskRun":
		return r.Is("tekton.dev", r.Kind)
	case "PyTorchJob", "TFJob", "MPIJob", "XGBoostJob":
		return r.Is("kubeflow.org", r.Kind)
	}
	return false
}

// withoutTTL returns a Job as it is first written. Until the state says that it was
// created, the Job itself is the only evidence of that, so it must not expire.
func withoutTTL(o render.Object) (render.Object, bool) {
	const ttl = "spec.ttlSecondsAfterFinished"
	if !RefOf(o).Is("batch", "Job") || !gjson.GetBytes(o.JSON, ttl).Exists() {
		return o, false
	}
	lasting, err := sjson.DeleteBytes(o.JSON, ttl)
	if err != nil {
		return o, false
	}
	o.JSON = lasting
	return o, true
}

// outcome finds out how a run ended that the watch no longer shows. last is how the
// watch saw it go, if it did. The receipt is zero if the run has only lost its label.
func (w write) outcome(ctx context.Context, last *sighting) (Receipt, *sighting, error) {
	if last != nil && last.outcome != 0 {
		return last.outcome, nil, nil
	}
	live, err := w.get(ctx)
	switch {
	case err != nil:
		return 0, nil, err
	case live != nil:
		return 0, observe(live, w.ignore), nil
	case last != nil:
		return runAbandoned, nil, nil
	case !RefOf(w.object).Is("batch", "Job"):
		return runSucceeded, nil, nil
	}
	events, err := w.client.CoreV1().Events(w.resource.Namespace(w.object.Namespace)).
		List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.kind=Job,involvedObject.name=" + w.object.Name})
	if err != nil {
		return 0, nil, fmt.Errorf("read its events, to learn how it ended: %w", err)
	}
	return outcomeIn(events.Items), nil, nil
}

// outcomeIn reads the events of the Jobs of one name. With no sign that the last one failed, it has not.
func outcomeIn(events []corev1.Event) Receipt {
	if len(events) == 0 {
		return runSucceeded
	}
	latest := slices.MaxFunc(events, func(a, b corev1.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	failures := []string{
		batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
		batchv1.JobReasonFailedIndexes, batchv1.JobReasonMaxFailedIndexesExceeded,
	}
	if slices.ContainsFunc(events, func(e corev1.Event) bool {
		return e.InvolvedObject.UID == latest.InvolvedObject.UID && slices.Contains(failures, e.Reason)
	}) {
		return runFailed
	}
	return runSucceeded
}

// awaitEarlierPods keeps a Job from starting beside the pods of a deleted one of its name.
func (w write) awaitEarlierPods(ctx context.Context) error {
	if !RefOf(w.object).Is("batch", "Job") {
		return nil
	}
	pods, err := w.client.CoreV1().Pods(w.resource.Namespace(w.object.Namespace)).
		List(ctx, metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + w.object.Name})
	if err != nil {
		return fmt.Errorf("list the pods of any Job that it replaces: %w", err)
	}
	i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return isUnfinished(pod) && len(pod.OwnerReferences) > 0 })
	if i < 0 {
		return nil
	}
	if live, err := w.get(ctx); live != nil || err != nil {
		return err
	}
	return waiting("the Job that it replaces still has the pod " + pods.Items[i].Name)
}

func isUnfinished(pod corev1.Pod) bool {
	return pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}
