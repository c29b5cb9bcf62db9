package links

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/sweep"
)

// liftGates frees the pods that wait for a placer which may be gone. One that remains still
// places them: the gate only gives it the first word, and they tolerate no virtual node without it.
func liftGates(ctx context.Context, home kubernetes.Interface, namespace string) error {
	pods, err := home.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: contract.PlacedByLabel, FieldSelector: "spec.nodeName="})
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"spec":{"schedulingGates":[{"name":%q,"$patch":"delete"}]}}`, contract.PlacerGate)
	for _, pod := range pods.Items {
		if !contract.Gated(&pod) {
			continue
		}
		if _, err := home.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}); sweep.IgnoreGone(err) != nil {
			return err
		}
	}
	return nil
}
