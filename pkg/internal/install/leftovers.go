package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// linkKinds is what agents make and no inventory lists, apart from volumes and reflected kinds.
var linkKinds = []schema.GroupVersionKind{
	{Version: "v1", Kind: "Node"},
	{Version: "v1", Kind: "Pod"},
	{Version: "v1", Kind: "PodTemplate"},
	{Version: "v1", Kind: "Secret"},
	{Version: "v1", Kind: "ConfigMap"},
	{Version: "v1", Kind: "ServiceAccount"},
	{Version: "v1", Kind: "Service"},
	{Group: "discovery.k8s.io", Version: "v1", Kind: "EndpointSlice"},
	{Group: "coordination.k8s.io", Version: "v1", Kind: "Lease"},
}

// removeLinkLeftovers runs once the links have lost their rights, so nothing comes back.
func removeLinkLeftovers(ctx context.Context, c *cluster.Client, f *fleet.Fleet) (int, error) {
	stranded, err := podsOnVirtualNodes(ctx, c)
	if err != nil {
		return 0, err
	}
	kinds := slices.Clone(linkKinds)
	for _, policy := range f.Policies {
		for _, reflected := range policy.Reflect {
			if kind := schema.FromAPIVersionAndKind(reflected.APIVersion, reflected.Kind); !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	removed, err := sweep(ctx, c, kinds, contract.LinkLabel, madeForLink)
	if err != nil {
		return removed, err
	}
	// No agent is left to confirm that these have ended.
	for _, pod := range stranded {
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		if err := c.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options); client.IgnoreNotFound(err) != nil {
			return removed, err
		}
	}
	return removed, nil
}

// madeForLink is true of virtual nodes, of links' Secrets, and of what the server records as an agent's.
func madeForLink(object metav1.Object) bool {
	if object.GetNamespace() == "" && object.GetLabels()[contract.HostLabel] != "" {
		return true
	}
	return object.GetNamespace() == contract.Namespace ||
		slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == contract.AgentName })
}

// offloadedPods lists a cluster's pods that cross a link, as their home or as their host.
func offloadedPods(ctx context.Context, c *cluster.Client) ([]corev1.Pod, error) {
	hosted, err := c.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: contract.LinkLabel + "," + contract.NamespaceLabel})
	if err != nil {
		return nil, err
	}
	sent, err := podsOnVirtualNodes(ctx, c)
	return append(sent, hosted.Items...), err
}

func podsOnVirtualNodes(ctx context.Context, c *cluster.Client) ([]corev1.Pod, error) {
	nodes, err := c.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: contract.LinkLabel + "," + contract.HostLabel})
	if err != nil {
		return nil, err
	}
	var all []corev1.Pod
	for _, node := range nodes.Items {
		pods, err := c.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})
		if err != nil {
			return nil, err
		}
		all = append(all, pods.Items...)
	}
	return all, nil
}

// needed drops the pods that have finished or are ending, and those that a DaemonSet puts on any node.
func needed(pods []corev1.Pod) []corev1.Pod {
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed ||
			pod.DeletionTimestamp != nil || owner != nil && owner.Kind == "DaemonSet"
	})
}

// sweep deletes the objects of those kinds that have a label, in every
// namespace. Labels get copied, so ours has the last word.
func sweep(ctx context.Context, c *cluster.Client, kinds []schema.GroupVersionKind, label string, ours func(metav1.Object) bool) (removed int, err error) {
	for _, kind := range kinds {
		resource, err := c.Resolve(ctx, kind)
		if errors.Is(err, cluster.ErrNotServed) {
			continue
		} else if err != nil {
			return removed, err
		}
		objects := c.Dynamic.Resource(resource.GroupVersionResource)
		list, err := objects.List(ctx, metav1.ListOptions{LabelSelector: label})
		if err != nil {
			return removed, fmt.Errorf("list %s: %w", resource.Resource, err)
		}
		for _, object := range list.Items {
			if !ours(&object) {
				continue
			}
			if err := deleteObject(ctx, objects.Namespace(object.GetNamespace()), &object); client.IgnoreNotFound(err) != nil {
				return removed, fmt.Errorf("delete %s %s: %w", kind.Kind, client.ObjectKeyFromObject(&object), err)
			}
			removed++
		}
	}
	return removed, nil
}

// deleteObject also lifts the agent's finalizers, which no agent is left to lift.
func deleteObject(ctx context.Context, objects dynamic.ResourceInterface, object metav1.Object) error {
	finalizers := object.GetFinalizers()
	if i := slices.IndexFunc(finalizers, func(f string) bool { return strings.HasPrefix(f, "exclave.dev/") }); i >= 0 {
		patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/finalizers/%d","value":%q},{"op":"remove","path":"/metadata/finalizers/%[1]d"}]`, i, finalizers[i])
		if _, err := objects.Patch(ctx, object.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return objects.Delete(ctx, object.GetName(), *metav1.NewPreconditionDeleteOptions(string(object.GetUID())))
}
