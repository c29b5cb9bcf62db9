package agent_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

const noBindings = `---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-bindings}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]}
  validations: [{expression: "request.namespace != 'direct'", message: not yet}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-bindings}
spec: {policyName: no-bindings, validationActions: [Deny]}
`

// hostScheduling has a pod that admission did not steer reach a real kubelet, while its binding is held up.
func (w *world) hostScheduling(t *testing.T) {
	Await(t, w.east, "", "exclave-west", NodeReady)
	Create(t, w.east, noBindings+fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {namespace: direct, name: missed, labels: {stay: home}},"+
		" spec: {nodeSelector: {exclave.dev/host: west}, containers: [%s]}}", container("main", forEver, "")))
	lab.Eventually(t, "east to refuse bindings", func() error {
		err := w.east.Clientset.CoreV1().Pods("direct").Bind(t.Context(), &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: "missed"}, Target: corev1.ObjectReference{Kind: "Node", Name: "east-1"},
		}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return Want(err != nil && strings.Contains(err.Error(), "not yet"), "it answers %v", err)
	})
	w.east.Kubectl(t, "-n", "direct", "label", "pod", "missed", "stay-").OK(t)
	Await(t, w.west, "direct", "missed", func(pod *corev1.Pod) error {
		events := w.west.Kubectl(t, "-n", "direct", "events", "--for=pod/missed").Stdout
		return Want(strings.Contains(events, "exclave-bound") && pod.Status.Phase == corev1.PodPending, "it is %s:\n%s", pod.Status.Phase, events)
	})

	w.east.Delete(t, "", "validatingadmissionpolicybinding", "no-bindings")
	Await(t, w.east, "direct", "missed", Ready)
	w.east.Delete(t, "direct", "pod", "missed")
	awaitNothingLeft(t, w.west, "direct")
}
