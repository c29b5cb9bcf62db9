package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/object"
)

// withoutTTL returns a Job as it is first written. Until the state says that it was
// created, the Job itself is the only evidence of that, so it must not expire.
func withoutTTL(o object.Object) (object.Object, bool) {
	const ttl = "spec.ttlSecondsAfterFinished"
	if !o.Ref().Is("batch", "Job") || !gjson.GetBytes(o.JSON, ttl).Exists() {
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
// watch saw it go, if it did. The applied hash is zero if the run has only lost its label.
func (w write) outcome(ctx context.Context, last *liveObject) (object.AppliedHash, *liveObject, error) {
	if last != nil && last.outcome != 0 {
		return last.outcome, nil, nil
	}
	live, err := w.get(ctx)
	switch {
	case err != nil:
		return 0, nil, err
	case live != nil:
		return 0, observe(live, w.fields), nil
	case last != nil, w.hook && !w.object.Ref().Is("batch", "Job"):
		return object.RunAbandoned, nil, nil
	case !w.object.Ref().Is("batch", "Job"):
		return object.RunSucceeded, nil, nil
	}
	events, err := w.app.client.CoreV1().Events(w.resource.Namespace(w.object.Namespace)).
		List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.kind=Job,involvedObject.name=" + w.object.Name})
	if err != nil {
		return 0, nil, fmt.Errorf("read its events, to learn how it ended: %w", err)
	}
	return outcomeIn(events.Items, w.hook), nil, nil
}

// outcomeIn reads the events of the Jobs of one name. With no sign of how the last one
// ended it has succeeded, unless it is a hook: later steps count on that having done its work.
func outcomeIn(events []corev1.Event, hook bool) object.AppliedHash {
	unknown := object.RunSucceeded
	if hook {
		unknown = object.RunAbandoned
	}
	if len(events) == 0 {
		return unknown
	}
	latest := slices.MaxFunc(events, func(a, b corev1.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	failures := []string{
		batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
		batchv1.JobReasonFailedIndexes, batchv1.JobReasonMaxFailedIndexesExceeded,
	}
	told := func(reasons ...string) bool {
		return slices.ContainsFunc(events, func(e corev1.Event) bool {
			return e.InvolvedObject.UID == latest.InvolvedObject.UID && slices.Contains(reasons, e.Reason)
		})
	}
	switch {
	case told(failures...):
		return object.RunFailed
	case told("Completed"):
		return object.RunSucceeded
	}
	return unknown
}

// awaitEarlierPods keeps a Job from starting beside the pods of a deleted one of its name.
func (w write) awaitEarlierPods(ctx context.Context) error {
	if !w.object.Ref().Is("batch", "Job") {
		return nil
	}
	pods, err := w.app.client.CoreV1().Pods(w.resource.Namespace(w.object.Namespace)).
		List(ctx, metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + w.object.Name})
	if w.app.lacksRight(err) {
		// The right to create Jobs is enough to run one.
		return nil
	}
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
