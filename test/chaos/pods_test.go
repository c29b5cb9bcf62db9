package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/lab"
)

const (
	// lifetime on a home pod is when its user deletes it. A job without one must finish.
	lifetime = "chaos.test/lifetime"
	hostNode = "node"
)

// podSpec is a home pod, which names its virtual node itself, and a Secret of the same name that it uses.
type podSpec struct {
	namespace, name, host string
	job                   bool
	// stay puts it outside its policy's podSelector.
	stay bool
	// lives is zero for a pod that nobody deletes before it ends.
	lives time.Duration
}

func randomPod(dice *rand.Rand, name string) *podSpec {
	p := &podSpec{namespace: faults.Pick(dice, open, open, open, open, kept, regional, moving, moving, private), name: name, host: faults.Pick(dice, hosts...)}
	p.job, p.stay = p.namespace != kept && dice.IntN(4) > 0, p.namespace == open && dice.IntN(6) == 0
	if mustRun := (commit{}).lets(p.namespace, p.host) && !p.stay; !p.job || !mustRun {
		p.lives = faults.Between(dice, 2*time.Second, 8*time.Second)
	}
	return p
}

// stays is true of the pods that are there for the whole run, and of their Secrets.
func stays(at id) bool { return strings.HasPrefix(at.name, "resident-") }

func secretValue(namespace string, mayLeave bool) map[string]string {
	return map[string]string{"value": fmt.Sprintf("secret of %s, may leave: %t", namespace, mayLeave)}
}

// createPod gives up while home is down, as a user might.
func (w *world) createPod(spec podSpec) {
	ctx, cancel := w.request()
	defer cancel()
	c, meta := w.lab.Cluster(home).Client, metav1.ObjectMeta{Namespace: spec.namespace, Name: spec.name}
	if c.Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: secretValue(spec.namespace, !spec.stay)}) != nil {
		return
	}
	p := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: "exclave-" + spec.host, Containers: []corev1.Container{{
		Name: "main", Image: "app:1",
		EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: spec.name}}}},
	}}}}
	if spec.job {
		p.Spec.RestartPolicy = corev1.RestartPolicyNever
	}
	if spec.stay {
		p.Labels = map[string]string{"stay": "home"}
	}
	if spec.lives > 0 {
		p.Annotations = map[string]string{lifetime: spec.lives.String()}
	}
	_ = c.Create(ctx, p)
}

// deleteSpentSecrets keeps home from growing, and with it the agents' caches.
func (w *world) deleteSpentSecrets() {
	for at := range w.history.now() {
		if at.cluster == home && at.kind == secret && strings.HasPrefix(at.name, "pod-") {
			w.deleteByHand(at)
		}
	}
}

// tend looks at each of a cluster's pods, Jobs and StatefulSets a few times a second, until ctx ends. What fails is tried at the next look.
func (w *world) tend(ctx context.Context, cluster string) {
	wait.UntilWithContext(ctx, func(context.Context) {
		for at, o := range w.history.now() {
			if at.cluster != cluster || isBystander(o) {
				continue
			}
			switch o := o.(type) {
			case *batchv1.Job:
				w.actAsJobController(at, o.DeepCopy())
			case *appsv1.StatefulSet:
				w.actAsStatefulSetController(w.lab.Cluster(cluster), o.DeepCopy())
			case *corev1.Pod:
				if cluster == home {
					w.actAsUser(at, o)
				} else {
					w.actAsKubelet(w.lab.Cluster(cluster), o.DeepCopy())
				}
			}
		}
	}, 150*time.Millisecond)
}

// actAsUser deletes a pod as soon as it has ended, which leaves the least trace that it ran.
func (w *world) actAsUser(at id, p *corev1.Pod) {
	lives, err := time.ParseDuration(p.Annotations[lifetime])
	if over := err == nil && time.Since(p.CreationTimestamp.Time) > lives; !going(p) && (over || finished(p)) {
		w.deleteByHand(at)
	}
}

// actAsKubelet schedules a host pod too. A job runs until the next look.
func (w *world) actAsKubelet(c *lab.Cluster, p *corev1.Pod) {
	ctx, cancel := w.request()
	defer cancel()
	switch {
	case going(p):
		if grace := p.DeletionGracePeriodSeconds; *grace > 0 || len(p.Finalizers) == 0 {
			_ = c.Client.Delete(ctx, p, client.GracePeriodSeconds(0), client.Preconditions{UID: &p.UID})
		}
	case p.Spec.NodeName == "":
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: p.Name, UID: p.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: hostNode}}
		_ = c.Clientset.CoreV1().Pods(p.Namespace).Bind(ctx, binding, metav1.CreateOptions{})
	case p.Status.Phase == corev1.PodPending:
		report(ctx, c, p, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}})
	case p.Status.Phase == corev1.PodRunning && p.Spec.RestartPolicy == corev1.RestartPolicyNever:
		report(ctx, c, p, corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.Now()}})
	}
}

func report(ctx context.Context, c *lab.Cluster, p *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	p.Status.Phase, p.Status.ContainerStatuses = phase, []corev1.ContainerStatus{{Name: "main", Image: "app:1", State: state}}
	_ = c.Client.Status().Update(ctx, p)
}
