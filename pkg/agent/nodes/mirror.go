package nodes

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// mirrored is what the agent last put on a node, so that it removes only that.
type mirrored struct {
	Version  int      `json:"version"`
	Labels   []string `json:"labels,omitempty"`
	Taints   []string `json:"taints,omitempty"`
	Cordoned bool     `json:"cordoned,omitempty"`
}

func lastMirrored(node *corev1.Node) mirrored {
	var last mirrored
	_ = json.Unmarshal([]byte(node.Annotations[contract.MirroredAnnotation]), &last) // A new node has none.
	return last
}

// CordonedByAgent reports whether a PerNode node's cordon follows its host node's, or the link's state.
func CordonedByAgent(node *corev1.Node) bool { return lastMirrored(node).Cordoned }

// mirror gives a PerNode node its host node's labels, taints and cordon, and
// leaves those that others have put on it. With no host node it only cordons.
func mirror(node *corev1.Node, config *contract.Link, hostNode *corev1.Node) {
	last := lastMirrored(node)
	next := last
	next.Version = 1
	node.Spec.ProviderID = cmp.Or(node.Spec.ProviderID, contract.ProviderID(node.Name))
	if hostNode != nil {
		next.Labels = mirrorLabels(node, config, hostNode, last.Labels)
		next.Taints = mirrorTaints(node, config, hostNode, last.Taints)
	}
	switch cordon := hostNode == nil || hostNode.Spec.Unschedulable || config.Cordoned(); {
	case cordon && !node.Spec.Unschedulable:
		node.Spec.Unschedulable, next.Cordoned = true, true
	case !cordon && last.Cordoned:
		node.Spec.Unschedulable, next.Cordoned = false, false
	}
	encoded, _ := json.Marshal(next) // Strings and numbers always encode.
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, contract.MirroredAnnotation, string(encoded))
}

func mirrorLabels(node *corev1.Node, config *contract.Link, hostNode *corev1.Node, last []string) []string {
	wanted := map[string]string{}
	for key, value := range hostNode.Labels {
		if crosses(key) {
			wanted[key] = value
		}
	}
	maps.Copy(wanted, config.NodeLabels(node.Name, ""))
	for _, key := range last {
		delete(node.Labels, key)
	}
	for key, value := range wanted {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	return slices.Sorted(maps.Keys(wanted))
}

func mirrorTaints(node *corev1.Node, config *contract.Link, hostNode *corev1.Node, last []string) []string {
	id := func(taint corev1.Taint) string { return taint.Key + ":" + string(taint.Effect) }
	wanted := map[string]corev1.Taint{}
	for _, taint := range slices.Concat(hostNode.Spec.Taints, config.NodeTaints(node.Name)) {
		// Home derives these from the node's conditions.
		if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") && !strings.HasPrefix(taint.Key, "node.cloudprovider.kubernetes.io/") {
			wanted[id(taint)] = taint
		}
	}
	ids := slices.Sorted(maps.Keys(wanted))
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		want, ok := wanted[id(taint)]
		if ok && want.Value == taint.Value {
			delete(wanted, id(taint))
			return false
		}
		return ok || slices.Contains(last, id(taint))
	})
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		node.Spec.Taints = append(node.Spec.Taints, wanted[key])
	}
	return ids
}
