package links

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/internal/apply"
	"github.com/exclave-dev/exclave/pkg/internal/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// Sweep deletes what an agent made, and can no longer remove, now that a
// generated object has been pruned or released. staying holds the links that
// the cluster still has. Volumes are never swept.
func Sweep(ctx context.Context, client *cluster.Client, pruned apply.Ref, staying map[string]bool) error {
	if pruned.Is("", "Namespace") && pruned.Name != contract.Namespace {
		return sweep(ctx, client, pruned.Name, contract.LinkLabel)
	}
	id, ofLink := strings.CutPrefix(pruned.Name, contract.LinkName(""))
	isConfig := pruned.Is("", "ConfigMap")
	if !ofLink || pruned.Namespace != contract.Namespace || !isConfig && !pruned.Is("", "ServiceAccount") {
		return nil
	}
	if !staying[id] {
		if err := sweepLink(ctx, client, id); err != nil {
			return err
		}
	}
	if !isConfig {
		return nil
	}
	return ignoreGone(client.CoreV1().Secrets(contract.Namespace).Delete(ctx, pruned.Name, metav1.DeleteOptions{}))
}

func sweepLink(ctx context.Context, client *cluster.Client, id string) error {
	nodes, err := virtualNodes(ctx, client, id)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		pods, err := homePods(ctx, client, Departure{Link: id, Node: node.Name})
		if err == nil && !slices.ContainsFunc(pods, apply.Occupies) && node.Labels[contract.ModeLabel] == string(contract.NodesPerNode) {
			err = client.CoreV1().Nodes().Delete(ctx, node.Name, *metav1.NewPreconditionDeleteOptions(string(node.UID)))
		}
		if ignoreGone(err) != nil {
			return err
		}
	}
	if err := ignoreGone(client.CoreV1().ConfigMaps(contract.Namespace).Delete(ctx, contract.LinkStatusName(id), metav1.DeleteOptions{})); err != nil {
		return err
	}
	return sweep(ctx, client, "", contract.LinkLabel+"="+id)
}

func sweep(ctx context.Context, client *cluster.Client, namespace, selector string) error {
	core := corev1.SchemeGroupVersion.WithResource
	for _, resource := range []schema.GroupVersionResource{
		core("podtemplates"), core("services"), discoveryv1.SchemeGroupVersion.WithResource("endpointslices"),
		core("configmaps"), core("serviceaccounts"), core("secrets"),
	} {
		copies, err := client.Dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector + ",!" + contract.FleetLabel})
		if err != nil {
			return fmt.Errorf("list the agent's %s: %w", resource.Resource, err)
		}
		for _, copied := range copies.Items {
			if !madeByAgent(&copied) {
				continue
			}
			err := client.Dynamic.Resource(resource).Namespace(copied.GetNamespace()).
				Delete(ctx, copied.GetName(), *metav1.NewPreconditionDeleteOptions(string(copied.GetUID())))
			if ignoreGone(err) != nil {
				return fmt.Errorf("delete the agent's %s %s: %w", resource.Resource, copied.GetName(), cluster.Redact(err))
			}
		}
	}
	return nil
}

// madeByAgent asks the server's record, because labels get copied.
func madeByAgent(object *unstructured.Unstructured) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == contract.AgentName })
}

func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
