package gpus_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

func class(name, fields string) string {
	return fmt.Sprintf("---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, %s}\n", name, fields)
}

// priority has pods contend for the host's one TPU. They name their node, since home sees that it is taken.
func (w *world) priority(t *testing.T) {
	const idle, onTPU = "containers: [{name: main, image: app:1}]", "containers: [{name: main, image: app:1, resources: {limits: {" + tpu + ": 1}}}]"
	ranked := func(name, class, containers string) string {
		return pod("ranked", name, "nodeName: exclave-reserved, restartPolicy: Never, priorityClassName: "+class+", "+containers)
	}
	w.home.Apply(t, class("urgent", "value: 7")+class("absent", "value: 7")+class("unlent", "value: 1000000"))
	w.reserved.Apply(t, class("urgent", "value: 500")+class("unlent", "value: 1000000")+class("spare", "value: -5")+class("usual", "value: 100, globalDefault: true"))
	Create(t, w.reserved, pod("default", "own-work", "priorityClassName: spare, "+onTPU))
	Await(t, w.reserved, "default", "own-work", Ready)

	Create(t, w.home, ranked("unlent", "unlent", onTPU)+ranked("critical", "system-cluster-critical", onTPU)+ranked("absent", "absent", idle))
	for _, name := range []string{"unlent", "critical"} {
		if got := Await(t, w.reserved, "ranked", name, unschedulable); *got.Spec.Priority != 0 || got.Status.NominatedNodeName != "" {
			t.Errorf("%s has priority %d, and preempts on %q", name, *got.Spec.Priority, got.Status.NominatedNodeName)
		}
	}
	if own := Await(t, w.reserved, "default", "own-work", Ready); own.DeletionTimestamp != nil {
		t.Error("the host's own work was preempted")
	}

	Create(t, w.home, ranked("urgent", "urgent", onTPU))
	if got := Await(t, w.reserved, "ranked", "urgent", Ready); *got.Spec.Priority != 500 {
		t.Errorf("a lent class has priority %d", *got.Spec.Priority)
	}
	AwaitGone(t, w.reserved, &corev1.Pod{}, "default", "own-work")

	if message := AwaitEvent(t, w.home, "ranked", "absent", "NoPriorityClass"); !strings.Contains(message, "hosting.priorityClasses") {
		t.Error(message)
	}
	w.reserved.Apply(t, class("absent", "value: 1"))
	Await(t, w.home, "ranked", "absent", Ready)

	t.Run("the host refuses other classes", w.otherClasses)
}

// otherClasses asks as the link, and as an account that may make pods in a mapped namespace, as a mirrored one may.
func (w *world) otherClasses(t *testing.T) {
	w.reserved.Kubectl(t, "-n", "ranked", "create", "role", "maker", "--verb=create", "--resource=pods").OK(t)
	w.reserved.Kubectl(t, "-n", "ranked", "create", "rolebinding", "maker", "--role=maker", "--serviceaccount=ranked:default").OK(t)
	link := kubernetes.NewForConfigOrDie(w.reserved.AccountConfig(t, contract.Namespace, contract.LinkName("home-to-reserved")))
	account := kubernetes.NewForConfigOrDie(w.reserved.AccountConfig(t, "ranked", "default"))
	// The link's pods must carry its current term.
	made := Await(t, w.reserved, "ranked", "urgent", Exists[corev1.Pod])
	for _, c := range []struct {
		who     kubernetes.Interface
		class   string
		allowed bool
	}{
		{link, "urgent", true}, {link, contract.UnlentPriorityClass, true}, {link, "unlent", false}, {link, "system-node-critical", false}, {link, "", false},
		{account, "urgent", true}, {account, "", true}, {account, "usual", false}, {account, "system-cluster-critical", false},
	} {
		lab.Eventually(t, fmt.Sprintf("allowed to be %t for the class %q", c.allowed, c.class), func() error {
			_, err := c.who.CoreV1().Pods("ranked").Create(t.Context(), &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: "trial", Labels: made.Labels, Annotations: made.Annotations},
				Spec:       corev1.PodSpec{PriorityClassName: c.class, Containers: []corev1.Container{{Name: "main", Image: "app:1"}}},
			}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return Want(c.allowed && err == nil || !c.allowed && strings.Contains(fmt.Sprint(err), "hosting.priorityClasses"), "got %v", err)
		})
	}
}
