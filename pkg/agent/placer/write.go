package placer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// writeOne makes a move, unless the pod has changed since the plan read it.
func (c *Controller) writeOne(ctx context.Context, m move) (err error) {
	pods := c.Link.Home.Client.CoreV1().Pods(m.from.Namespace)
	var written *corev1.Pod
	if m.kind == explaining {
		written, err = pods.UpdateStatus(ctx, m.next, metav1.UpdateOptions{})
	} else {
		written, err = pods.Patch(ctx, m.from.Name, types.MergePatchType, m.patch(), metav1.PatchOptions{})
	}
	if err == nil && written.ResourceVersion == m.from.ResourceVersion {
		err = errors.New("admission undid the change")
	}
	if err == nil {
		c.announce(m)
		return nil
	}
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
		c.Recorder.Eventf(m.from.Pod, corev1.EventTypeWarning, "NotPlaced", "cannot update the pod at home: %v; apply the fleet there, and let its admission accept the link's change", err)
	}
	return fmt.Errorf("%s %s/%s: %w", m.kind, m.from.Namespace, m.from.Name, err)
}

// announce spends no event on a pod whose way is smooth.
func (c *Controller) announce(m move) {
	switch m.kind {
	case explaining:
		shown := contract.PodCondition(&m.next.Status, contract.Offloaded)
		c.Recorder.Event(m.next, corev1.EventTypeWarning, shown.Reason, shown.Message)
	case recalling, reclaiming:
		c.Recorder.Eventf(m.next, corev1.EventTypeNormal, contract.PlacingAgain, "the pod has not started on %s, and is placed again", m.from.assignment.Node)
	case sending, offering, ungating:
	}
}

// patch names only what a move may change, which spares the fields of a home that is newer than the agent. Null removes a field.
func (m move) patch() []byte {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Labels          map[string]*string `json:"labels"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			Tolerations     []corev1.Toleration        `json:"tolerations,omitempty"`
			NodeSelector    map[string]string          `json:"nodeSelector,omitempty"`
			SchedulingGates []corev1.PodSchedulingGate `json:"schedulingGates"`
		} `json:"spec"`
	}
	entry := func(values map[string]string, key string) map[string]*string {
		if value, has := values[key]; has {
			return map[string]*string{key: &value}
		}
		return map[string]*string{key: nil}
	}
	patch.Metadata.ResourceVersion = m.from.ResourceVersion
	patch.Metadata.Labels, patch.Metadata.Annotations = entry(m.next.Labels, contract.SentToLabel), entry(m.next.Annotations, contract.AssignmentAnnotation)
	patch.Spec.SchedulingGates = m.next.Spec.SchedulingGates
	if m.kind == offering {
		patch.Spec.Tolerations, patch.Spec.NodeSelector = m.next.Spec.Tolerations, m.next.Spec.NodeSelector
	}
	encoded, _ := json.Marshal(patch) // Strings and numbers always encode.
	return encoded
}
