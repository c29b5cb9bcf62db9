package links

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/linkrules"
	"github.com/exclave-dev/exclave/pkg/deliver/sweep"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// copiedKinds is what an agent makes for a link's pods, apart from volumes and reflected kinds.
var copiedKinds = []schema.GroupVersionKind{
	{Version: "v1", Kind: "PodTemplate"},
	{Group: "policy", Version: "v1", Kind: "PodDisruptionBudget"},
	{Group: "networking.k8s.io", Version: "v1", Kind: "NetworkPolicy"},
	{Version: "v1", Kind: "Service"},
	{Group: "discovery.k8s.io", Version: "v1", Kind: "EndpointSlice"},
	{Version: "v1", Kind: "ConfigMap"},
	{Version: "v1", Kind: "ServiceAccount"},
	{Version: "v1", Kind: "Secret"},
}

// Sweep deletes what an agent made, and can no longer remove, now that a
// generated object has been pruned or released. staying holds the links that
// the cluster still has. Volumes are never swept.
func Sweep(ctx context.Context, client *kube.Client, pruned object.Ref, staying map[string]bool) error {
	if pruned.Is("", "Namespace") && contract.IsAddressNamespace(pruned.Name) {
		return dropAddressNamespace(ctx, client, pruned.Name)
	}
	if pruned.Is("", "Namespace") && pruned.Name != contract.Namespace {
		return sweepCopies(ctx, client, pruned.Name, ofAnyLink)
	}
	if pruned.IsIsolation() {
		return handOverIsolation(ctx, client, pruned.Namespace)
	}
	id, named := strings.CutPrefix(pruned.Name, contract.LinkName(""))
	// Either takes the link's rights over a namespace's pods away.
	isRight := pruned.Is(rbacv1.GroupName, "RoleBinding") || pruned.Is(rbacv1.GroupName, "Role")
	if named && isRight && pruned.Namespace != contract.Namespace && pruned.Namespace != corev1.NamespaceNodeLease {
		return errors.Join(liftGates(ctx, client, pruned.Namespace), failUnserved(ctx, client, id, pruned.Namespace))
	}
	isConfig := pruned.Is("", "ConfigMap")
	if !named || pruned.Namespace != contract.Namespace || !isConfig && !pruned.Is("", "ServiceAccount") {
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
	return sweep.IgnoreGone(client.CoreV1().Secrets(contract.Namespace).Delete(ctx, pruned.Name, metav1.DeleteOptions{}))
}

func sweepLink(ctx context.Context, client *kube.Client, id string) error {
	nodes, err := virtualNodes(ctx, client, ofLink(id))
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if !isPerNode(node) {
			continue
		}
		pods, err := podsOn(ctx, client, metav1.NamespaceAll, node)
		if err == nil && !slices.ContainsFunc(pods, linkrules.Occupies) {
			err = client.CoreV1().Nodes().Delete(ctx, node.Name, *metav1.NewPreconditionDeleteOptions(string(node.UID)))
		}
		if sweep.IgnoreGone(err) != nil {
			return err
		}
	}
	if err := sweep.IgnoreGone(client.CoreV1().ConfigMaps(contract.Namespace).Delete(ctx, contract.LinkStatusName(id), metav1.DeleteOptions{})); err != nil {
		return err
	}
	return sweepCopies(ctx, client, metav1.NamespaceAll, ofLink(id))
}

func sweepCopies(ctx context.Context, client *kube.Client, namespace, links string) error {
	_, err := sweep.Delete(ctx, client, sweep.Selection{
		Kinds: copiedKinds, Namespace: namespace, Labels: links + ",!" + contract.FleetLabel, Ours: madeByAgent,
	})
	return err
}

// Erase deletes what every link has left in a cluster, and the pods on its
// virtual nodes. It returns how many objects there were beside those pods. Call
// it once the links have lost their rights, so that nothing comes back.
func Erase(ctx context.Context, client *kube.Client, f *fleet.Fleet) (int, error) {
	stranded, err := sentPods(ctx, client)
	if err != nil {
		return 0, err
	}
	kinds := slices.Concat([]schema.GroupVersionKind{
		{Version: "v1", Kind: "Node"}, {Version: "v1", Kind: "Pod"}, {Group: "coordination.k8s.io", Version: "v1", Kind: "Lease"},
	}, copiedKinds)
	for _, policy := range f.Policies {
		for _, reflected := range policy.Reflect {
			if kind := schema.FromAPIVersionAndKind(reflected.APIVersion, reflected.Kind); !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	deleted, err := sweep.Delete(ctx, client, sweep.Selection{Kinds: kinds, Labels: ofAnyLink, Ours: madeForLink})
	if err == nil {
		err = dropAddressNamespaces(ctx, client)
	}
	if err == nil {
		_, err = forceDelete(ctx, client, stranded)
	}
	if err == nil {
		err = liftGates(ctx, client, metav1.NamespaceAll)
	}
	return deleted, err
}

// madeForLink is true of virtual nodes, of links' Secrets, and of what an agent made.
func madeForLink(object metav1.Object) bool {
	virtualNode := object.GetNamespace() == "" && object.GetLabels()[contract.HostLabel] != ""
	return virtualNode || object.GetNamespace() == contract.Namespace || madeByAgent(object)
}

// madeByAgent asks the server's record, because labels get copied.
func madeByAgent(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == contract.AgentName })
}
