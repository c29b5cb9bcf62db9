package apps_test

import (
	"context"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/test/lab"
)

// controllers stands in for those of Deployments and Jobs, and for the example's
// operator. It ignores errors, since its next round tries again.
type controllers struct {
	// held has, as "resource/name", the objects that it leaves as they are.
	held sync.Map
}

func startControllers(t *testing.T, clusters []*lab.Cluster) *controllers {
	s := &controllers{}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(150 * time.Millisecond) {
			for _, c := range clusters {
				s.rollOut(ctx, c)
				s.finishJobs(ctx, c)
				s.serveQueues(ctx, c)
			}
		}
	})
	return s
}

func (s *controllers) hold(objects ...string) {
	for _, object := range objects {
		s.held.Store(object, true)
	}
}

func (s *controllers) release(object string) { s.held.Delete(object) }

func (s *controllers) holds(object string) bool {
	_, held := s.held.Load(object)
	return held
}

// rollOut fails a Deployment that probes a port on which it does not listen.
func (s *controllers) rollOut(ctx context.Context, c *lab.Cluster) {
	list, err := c.Clientset.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	for _, d := range list.Items {
		if d.Status.ObservedGeneration == d.Generation || s.holds("deployments/"+d.Name) {
			continue
		}
		n, container := *d.Spec.Replicas, d.Spec.Template.Spec.Containers[0]
		progress := appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"}
		d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
		if probe := container.ReadinessProbe; probe != nil && probe.HTTPGet.Port.IntVal != container.Ports[0].ContainerPort {
			progress.Status, progress.Reason = corev1.ConditionFalse, "ProgressDeadlineExceeded"
			d.Status.Replicas, d.Status.UpdatedReplicas = n+1, 1
		}
		d.Status.Conditions = []appsv1.DeploymentCondition{progress, {Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}}
		_, _ = c.Clientset.AppsV1().Deployments(d.Namespace).UpdateStatus(ctx, &d, metav1.UpdateOptions{})
	}
}

// finishJobs fails a Job that runs `false`.
func (s *controllers) finishJobs(ctx context.Context, c *lab.Cluster) {
	list, err := c.Clientset.BatchV1().Jobs("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	for _, job := range list.Items {
		if job.Status.StartTime != nil || s.holds("jobs/"+job.Name) {
			continue
		}
		now := metav1.Now()
		job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
		}}
		if job.Spec.Template.Spec.Containers[0].Command[0] == "false" {
			job.Status = batchv1.JobStatus{StartTime: &now, Failed: 1, Conditions: []batchv1.JobCondition{
				{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue}, {Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Reason: "BackoffLimitExceeded"},
			}}
		}
		_, _ = c.Clientset.BatchV1().Jobs(job.Namespace).UpdateStatus(ctx, &job, metav1.UpdateOptions{})
	}
}

// serveQueues also keeps a finalizer on each Queue, as real operators do.
func (s *controllers) serveQueues(ctx context.Context, c *lab.Cluster) {
	queues := c.Dynamic.Resource(schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "queues"}).Namespace("shop")
	list, err := queues.List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	for _, queue := range list.Items {
		wanted, _, _ := unstructured.NestedInt64(queue.Object, "spec", "slots")
		reported, _, _ := unstructured.NestedInt64(queue.Object, "status", "slots")
		switch {
		case s.holds("queues/" + queue.GetName()):
		case queue.GetDeletionTimestamp() != nil:
			queue.SetFinalizers(nil)
			_, _ = queues.Update(ctx, &queue, metav1.UpdateOptions{})
		case len(queue.GetFinalizers()) == 0:
			queue.SetFinalizers([]string{"example.com/drain"})
			_, _ = queues.Update(ctx, &queue, metav1.UpdateOptions{})
		case reported != wanted:
			_ = unstructured.SetNestedField(queue.Object, wanted, "status", "slots")
			_, _ = queues.UpdateStatus(ctx, &queue, metav1.UpdateOptions{})
		}
	}
}
