package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/object"
)

// diagnosis is what the pods of the unhealthy workload that status names were last seen to suffer.
type diagnosis struct {
	object  object.Ref
	trouble string
	// Nothing watches the pods, so they are looked at again, less and less often.
	recheck recheck
}

// diagnose looks at the worst workload's pods, if it is time to.
func (a *Applier) diagnose(ctx context.Context) {
	worst, found := a.worst()
	if !found || !a.options.Follow {
		a.diagnosis = diagnosis{}
		return
	}
	ref := worst.Object.Ref()
	if a.diagnosis.object != ref {
		a.diagnosis = diagnosis{object: ref}
		if !worst.stalled {
			// Most rollouts are over before anybody asks.
			a.diagnosis.recheck.postpone()
		}
	}
	if !a.diagnosis.recheck.due() {
		return
	}
	a.diagnosis.recheck.postpone()
	if options, ok := podsOf(worst.tracked); ok {
		if pods, err := a.client.CoreV1().Pods(worst.name.Namespace).List(ctx, options); err == nil {
			a.diagnosis.trouble = troubleOf(pods.Items)
		}
	}
}

func podsOf(t *tracked) (options metav1.ListOptions, ok bool) {
	options.Limit = 100
	switch ref := t.Object.Ref(); {
	case ref.Is("", "Pod"):
		options.FieldSelector = "metadata.name=" + t.Name
	case ref.Is("batch", "Job"):
		options.LabelSelector = batchv1.JobNameLabel + "=" + t.Name
	case ref.IsWorkload():
		var selector metav1.LabelSelector
		if json.Unmarshal([]byte(gjson.GetBytes(t.JSON, "spec.selector").Raw), &selector) != nil {
			return options, false
		}
		options.LabelSelector = metav1.FormatLabelSelector(&selector)
	default:
		return options, false
	}
	return options, true
}

// troubleOf names the trouble of the newest pod that has one. It leaves out counts
// and delays, and a container's last words, which may quote a Secret.
func troubleOf(pods []corev1.Pod) string {
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, pod := range pods {
		if trouble := podTrouble(pod); trouble != "" && pod.DeletionTimestamp == nil {
			return fmt.Sprintf("pod %s: %s", pod.Name, trouble)
		}
	}
	return ""
}

func podTrouble(pod corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return withMessage(c.Reason, c.Message)
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waits, ended, last := c.State.Waiting, c.State.Terminated, c.LastTerminationState.Terminated
		switch {
		case waits != nil && waits.Reason == "CrashLoopBackOff" && last != nil:
			return fmt.Sprintf("container %s is in CrashLoopBackOff: it exits with code %d (%s)", c.Name, last.ExitCode, last.Reason)
		case waits != nil && waits.Reason != "ContainerCreating" && waits.Reason != "PodInitializing":
			return withMessage(fmt.Sprintf("container %s is in %s", c.Name, waits.Reason), waits.Message)
		case ended != nil && ended.ExitCode != 0:
			return fmt.Sprintf("container %s exited with code %d (%s)", c.Name, ended.ExitCode, ended.Reason)
		}
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Running != nil && !c.Ready {
			return fmt.Sprintf("container %s runs, and is not ready", c.Name)
		}
	}
	if pod.Status.Reason != "" {
		return withMessage(pod.Status.Reason, pod.Status.Message)
	}
	return ""
}

// storageClass is what a class was found to do.
type storageClass struct {
	found, waitsForPod bool
	recheck            recheck
}

// classOf asks once about a class that exists, and now and then about one that does not.
func (a *Applier) classOf(ctx context.Context, name string) storageClass {
	class := a.classes[name]
	if class.found || !class.recheck.due() {
		return class
	}
	class.recheck.postpone()
	if live, err := a.client.StorageV1().StorageClasses().Get(ctx, name, metav1.GetOptions{}); err == nil {
		class.found = true
		class.waitsForPod = live.VolumeBindingMode != nil && *live.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
	}
	a.classes[name] = class
	return class
}
