package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// showHost writes into a virtual node the state of the host nodes behind it.
func showHost(node *corev1.Node, config *contract.Link, group Group, used map[string]corev1.ResourceList, now metav1.Time) {
	node.Status.Capacity, node.Status.Allocatable = resources(config, group, used)
	if group.gone {
		setCondition(node, corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "NodeGone", Message: "its node has left " + config.Host.Name}, now)
		return
	}
	// The link may write only these nodes' status, which also takes labels.
	if config.Nodes.Mode != contract.NodesPerNode {
		showSharedLabels(node, config, group)
	}
	if len(group.Members) > 0 {
		info := group.Members[0].Status.NodeInfo
		node.Status.NodeInfo = corev1.NodeSystemInfo{
			KubeletVersion: info.KubeletVersion, OperatingSystem: info.OperatingSystem, Architecture: info.Architecture,
			OSImage: info.OSImage, KernelVersion: info.KernelVersion, ContainerRuntimeVersion: info.ContainerRuntimeVersion,
		}
	}
	conditions := []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Message: "the link to " + config.Host.Name + " is up"},
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse},
		// A cloud's route controller would otherwise wait for a route to this node.
		{Type: corev1.NodeNetworkUnavailable, Status: corev1.ConditionFalse},
	}
	for _, wanted := range conditions {
		wanted.Reason = "LinkUp"
		if config.Nodes.Mode == contract.NodesPerNode && len(group.Members) == 1 {
			if hosts := contract.NodeCondition(group.Members[0], wanted.Type); hosts.Status != "" {
				wanted = hosts
			}
		}
		// Unknown at home means that the agent is silent, and home would keep rewriting it.
		if wanted.Status == corev1.ConditionUnknown {
			wanted.Status = corev1.ConditionFalse
		}
		setCondition(node, wanted, now)
	}
}

// showOutage marks a virtual node NotReady, and leaves the rest as last seen.
func showOutage(node *corev1.Node, problem string, now metav1.Time) {
	setCondition(node, corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: contract.LinkDown, Message: problem}, now)
}

func showKubelet(node *corev1.Node, kubelet *link.Kubelet) {
	if kubelet != nil {
		node.Status.Addresses = kubelet.Addresses
		node.Status.DaemonEndpoints.KubeletEndpoint.Port = kubelet.Port
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, contract.MetricsPathAnnotation, contract.MetricsPath(node.Name))
	}
}

// setCondition changes nothing, times included, unless the condition has changed.
func setCondition(node *corev1.Node, wanted corev1.NodeCondition, now metav1.Time) {
	wanted.LastHeartbeatTime, wanted.LastTransitionTime = now, now
	at := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == wanted.Type })
	if at < 0 {
		node.Status.Conditions = append(node.Status.Conditions, wanted)
		return
	}
	if old := node.Status.Conditions[at]; old.Status == wanted.Status {
		if old.Reason == wanted.Reason && old.Message == wanted.Message {
			return
		}
		wanted.LastTransitionTime = old.LastTransitionTime
	}
	node.Status.Conditions[at] = wanted
}
