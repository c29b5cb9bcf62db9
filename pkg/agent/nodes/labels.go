package nodes

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// sharedAnnotation on an Aggregate or Pool node holds, as a JSON map, the labels that it took from its host nodes.
const sharedAnnotation = "exclave.dev/shared-labels"

// crosses reports whether a virtual node may show a host node's label. Some say which
// autoscaler or cloud manages a node, and the home's own would take the virtual node for theirs.
func crosses(key string) bool {
	switch key {
	case "karpenter.sh/capacity-type":
		return true
	case "karpenter.k8s.aws/ec2nodeclass", "karpenter.azure.com/aksnodeclass",
		"eks.amazonaws.com/compute-type", "eks.amazonaws.com/nodeclass", "k8s.io/cloud-provider-aws",
		"cloud.google.com/gke-nodepool",
		"agentpool", "kubernetes.azure.com/agentpool", "kubernetes.azure.com/cluster", "kubernetes.azure.com/role", "kubernetes.azure.com/mode",
		"kops.k8s.io/instancegroup":
		return false
	}
	return !slices.ContainsFunc([]string{
		contract.KeyPrefix, contract.PolicyLabelPrefix, contract.HostClaimLabelPrefix,
		"karpenter.sh/", "eks.amazonaws.com/nodegroup", "eks.amazonaws.com/sourceLaunchTemplate", "alpha.eksctl.io/",
		"cluster.x-k8s.io/", "machine.openshift.io/", "doks.digitalocean.com/node-",
	}, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// sharedLabels returns the labels that all a group's counted host nodes have, or that its elastic ones will. With
// no host node it keeps the last ones, so that selectors still match while the host's nodes are being replaced.
func sharedLabels(config *contract.Link, group Group, last map[string]string) map[string]string {
	counted := slices.DeleteFunc(slices.Clone(group.Members), func(node *corev1.Node) bool { return !takesPods(config, node) })
	shared := map[string]string{}
	if len(counted) > 0 {
		last = counted[0].Labels
	}
	maps.Copy(shared, last)
	if config.ElasticOf(group.Name) != nil {
		maps.Copy(shared, config.SelectedLabels(group.Name))
	}
	maps.DeleteFunc(shared, func(key, value string) bool {
		// Tools at home, such as kubeadm, find the home's own control plane by these.
		controlPlane := key == "node-role.kubernetes.io/control-plane" || key == "node-role.kubernetes.io/master" || key == "node-role.kubernetes.io/etcd"
		// A storage driver's own topology would draw pods whose volumes are at home.
		storage := strings.HasPrefix(key, "topology.") && !strings.HasPrefix(key, "topology.kubernetes.io/")
		return controlPlane || storage || !crosses(key) || slices.ContainsFunc(counted, func(node *corev1.Node) bool {
			other, has := node.Labels[key]
			return !has || other != value
		})
	})
	return shared
}

func lastShared(node *corev1.Node) (shared map[string]string) {
	_ = json.Unmarshal([]byte(node.Annotations[sharedAnnotation]), &shared) // Only some nodes have it.
	return shared
}

// showSharedLabels gives an Aggregate or Pool node the labels that its host nodes share, and
// leaves those that anyone else has set.
func showSharedLabels(node *corev1.Node, config *contract.Link, group Group) {
	shared, own := sharedLabels(config, group, lastShared(node)), OwnLabels(config, node)
	maps.DeleteFunc(shared, func(key, _ string) bool { _, taken := own[key]; return taken })
	maps.Copy(own, shared)
	node.Labels = own
	delete(node.Annotations, sharedAnnotation)
	if len(shared) > 0 {
		encoded, _ := json.Marshal(shared) // Strings always encode.
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, sharedAnnotation, string(encoded))
	}
}

// OwnLabels returns the labels of a virtual node that it did not take from host nodes.
func OwnLabels(config *contract.Link, node *corev1.Node) map[string]string {
	shared, perNode, configured := lastShared(node), lastMirrored(node), config.NodeLabels(node.Name, "")
	own := map[string]string{}
	for key, value := range node.Labels {
		was, isShared := shared[key]
		_, isConfigured := configured[key]
		if isConfigured || (!isShared || was != value) && !slices.Contains(perNode.Labels, key) {
			own[key] = value
		}
	}
	return own
}
