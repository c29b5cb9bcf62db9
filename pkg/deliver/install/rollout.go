package install

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

func awaitRollout(ctx context.Context, c *kube.Client) error {
	return poll(ctx, func() (string, error) {
		deployment, err := c.AppsV1().Deployments(contract.Namespace).Get(ctx, reconcilerName, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		pods, err := reconcilerPods(ctx, c)
		return rolloutBlocker(deployment, pods), err
	})
}

func reconcilerPods(ctx context.Context, c *kube.Client) ([]corev1.Pod, error) {
	pods, err := c.CoreV1().Pods(contract.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(podSelector())})
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

// rolloutBlocker says why the reconcilers are not all running, or nothing if they are.
func rolloutBlocker(d *appsv1.Deployment, pods []corev1.Pod) string {
	want, status := *d.Spec.Replicas, d.Status
	if status.ObservedGeneration >= d.Generation && status.Replicas == want && status.UpdatedReplicas == want && status.AvailableReplicas == want {
		return ""
	}
	for _, condition := range status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			return condition.Message
		}
	}
	for _, pod := range pods {
		if why := podBlocker(pod.Status); why != "" {
			return fmt.Sprintf("pod %s: %s", pod.Name, why)
		}
	}
	return fmt.Sprintf("%d of %d reconcilers are available; see `kubectl -n %s describe pods`", status.AvailableReplicas, want, contract.Namespace)
}

func podBlocker(status corev1.PodStatus) string {
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition.Message
		}
	}
	for _, container := range status.ContainerStatuses {
		switch crash, waiting := container.LastTerminationState.Terminated, container.State.Waiting; {
		case container.Ready:
		case crash != nil:
			return fmt.Sprintf("it exited with %d: %s", crash.ExitCode, strings.TrimSpace(crash.Message))
		case waiting != nil && waiting.Message != "":
			return waiting.Reason + ": " + waiting.Message
		}
	}
	return ""
}
