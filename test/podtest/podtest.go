// Package podtest holds what tests of offloading share: a fleet in a folder, and
// ways to wait for pods and nodes.
package podtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// Document returns one document of a fleet. The spec is YAML in flow style, without its braces.
func Document(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: exclave.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, spec)
}

// Apply writes a fleet's documents into a repository's folder, and applies them.
func Apply(t testing.TB, l *lab.Lab, dir string, documents ...string) {
	t.Helper()
	Write(t, dir, documents...)
	l.Exclave(t, "apply", dir, "--wait=false").OK(t)
}

// Write writes a fleet's documents into a repository's folder.
func Write(t testing.TB, dir string, documents ...string) {
	t.Helper()
	must.Succeed(t, os.MkdirAll(filepath.Join(dir, "clusters"), 0o755))
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "clusters", "fleet.yaml"), []byte(strings.Join(documents, "")), 0o644))
}

// Must ends the test on an error.
var Must = must.Succeed

// Await waits until an object exists and check has nothing against it, and returns it.
func Await[T any, P interface {
	*T
	client.Object
}](t testing.TB, c *lab.Cluster, namespace, name string, check func(P) error) P {
	t.Helper()
	var object P
	lab.Eventually(t, fmt.Sprintf("%T %s/%s in %s", object, namespace, name, c.Name), func() error {
		object = new(T)
		if err := c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object); err != nil {
			return err
		}
		return check(object)
	})
	return object
}

// Exists is the check that anything passes.
func Exists[T any](*T) error { return nil }

// AwaitGone waits until there is no such object.
func AwaitGone(t testing.TB, c *lab.Cluster, kind client.Object, namespace, name string) {
	t.Helper()
	lab.Eventually(t, fmt.Sprintf("%T %s/%s to leave %s", kind, namespace, name, c.Name), func() error {
		err := c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, kind)
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(err, errors.New("it is there"))
	})
}

// Want returns an error, made from format, unless ok.
func Want(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Phase is the check that a pod is in a phase.
func Phase(phase corev1.PodPhase) func(*corev1.Pod) error {
	return func(pod *corev1.Pod) error {
		return Want(pod.Status.Phase == phase, "it is %s on %q: %+v", pod.Status.Phase, pod.Spec.NodeName, pod.Status)
	}
}

// Ready is the check that a pod is Ready.
func Ready(pod *corev1.Pod) error {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return nil
		}
	}
	return fmt.Errorf("%s on %q is not Ready: %+v", pod.Name, pod.Spec.NodeName, pod.Status)
}

// NodeReady is the check that a node is Ready, and that home no longer keeps pods off it.
func NodeReady(node *corev1.Node) error {
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeUnreachable || taint.Key == corev1.TaintNodeNotReady && taint.TimeAdded != nil {
			return fmt.Errorf("it has the taint %s", taint.Key)
		}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
			return nil
		}
	}
	return fmt.Errorf("it is not Ready: %+v", node.Status.Conditions)
}

// AwaitSteering waits until home steers a namespace's new pods. Those made earlier would stay at home.
func AwaitSteering(t testing.TB, c *lab.Cluster, namespace string) {
	t.Helper()
	lab.Eventually(t, c.Name+" to steer the pods of "+namespace, func() error {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "trial"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: lab.BusyboxImage}}},
		}
		if err := c.Client.Create(t.Context(), pod, client.DryRunAll); err != nil {
			return err
		}
		steered := slices.ContainsFunc(pod.Spec.Tolerations, func(toleration corev1.Toleration) bool { return toleration.Key == "exclave.dev/virtual" })
		return Want(steered, "a new pod tolerates only %v", pod.Spec.Tolerations)
	})
}

// Pods lists a namespace's pods that have some labels.
func Pods(t testing.TB, c *lab.Cluster, namespace, selector string) []corev1.Pod {
	t.Helper()
	list, err := c.Clientset.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	must.Succeed(t, err)
	return list.Items
}

// AwaitEvent waits for an event on a pod, and returns its message.
func AwaitEvent(t testing.TB, c *lab.Cluster, namespace, pod, reason string) (message string) {
	t.Helper()
	lab.Eventually(t, fmt.Sprintf("the event %s on %s/%s", reason, namespace, pod), func() error {
		list, err := c.Clientset.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + pod})
		if err != nil {
			return err
		}
		var seen []string
		for _, event := range list.Items {
			if message = event.Message; event.Reason == reason {
				return nil
			}
			seen = append(seen, event.Reason+": "+message)
		}
		return fmt.Errorf("it has only %q", seen)
	})
	return message
}

// Create applies YAML at home, trying again while admission or the namespace's account is not yet there.
func Create(t testing.TB, c *lab.Cluster, documents string) {
	t.Helper()
	file := lab.Manifest(t, documents)
	lab.Eventually(t, c.Name+" to take the objects", func() error { return c.Kubectl(t, "apply", "--server-side", "--validate=false", "-f", file).Err() })
}
