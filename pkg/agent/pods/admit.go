package pods

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

func ownerKind(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOf(pod); owner != nil {
		return owner.Kind
	}
	return ""
}

// admit enforces the policy again, since a pod may name a virtual node itself.
func admit(in Input) error {
	host := in.Link.Host.Name
	switch {
	case in.Offload == nil:
		return link.Refuse("NotAllowed", "no OffloadPolicy lets namespace %s run in %s yet; add one in Git, apply the fleet again if a glob covers it, or remove the pod's nodeName and its toleration of %s",
			in.Home.Namespace, host, contract.VirtualTaint)
	case made(in.Home) && !in.onTrial(): // It is being restored, and is no new pod. Other links can write an unbound pod's status.
		return nil
	case !in.Offload.Selects(in.Home.Labels):
		return notSelected(in)
	case ownerKind(in.Home) == "DaemonSet" && in.Link.Nodes.Mode != contract.NodesPerNode:
		return link.Refuse("NotAllowed", "this node stands for many nodes of %s, so a DaemonSet cannot run on it; use nodes.mode: PerNode, or keep the DaemonSet off nodes labelled %s",
			host, contract.HostLabel)
	}
	closed := ""
	if in.Link.Leaving || in.Offload.Leaving {
		closed = fmt.Sprintf("Git no longer lets namespace %s run in %s", in.Home.Namespace, host)
	} else if in.Link.Cordoned() {
		closed = fmt.Sprintf("Cluster %s has state: %s", host, in.Link.Host.State)
	}
	if closed != "" {
		return &link.Refusal{Reason: "HostClosed", Message: closed + ", so it takes no new pods; run the pod elsewhere", Final: in.Node != nil}
	}
	return nil
}

// checkSecurity keeps a pod's Secrets from crossing for a pod that the host will
// refuse. It goes no further than baseline, as a host may itself fill in what
// restricted asks for.
func checkSecurity(evaluator policy.Evaluator, config *contract.Link, pod *corev1.Pod) error {
	if config.Host.PodSecurity == string(psa.LevelPrivileged) {
		return nil
	}
	level := psa.LevelVersion{Level: psa.LevelBaseline, Version: psa.LatestVersion()}
	result := policy.AggregateCheckResults(evaluator.EvaluatePod(level, &pod.ObjectMeta, &pod.Spec))
	if result.Allowed {
		return nil
	}
	return link.Refuse("PodSecurity", "%s has hosting.podSecurity: %s, which forbids %s; take that out of the pod, or change the Cluster in Git",
		config.Host.Name, config.Host.PodSecurity, result.ForbiddenDetail())
}

// checkDrained lets a controller place its pod again when home has put it into the room that an
// evicted pod has just left on a cordoned node. Another pool or host may have real room for it.
func checkDrained(config *contract.Link, home *corev1.Pod, members []*corev1.Node) error {
	if !replaceable(home) || len(members) == 0 || slices.ContainsFunc(members, func(node *corev1.Node) bool { return !node.Spec.Unschedulable }) {
		return nil
	}
	return &link.Refusal{Reason: "NoNodeFits", Final: true, Message: fmt.Sprintf("every node of %s behind this one is cordoned; uncordon one, or add one", config.Host.Name)}
}

// checkFit keeps out a pod that home placed by a sum, and that no one host node could hold even when empty.
func checkFit(config *contract.Link, pod *corev1.Pod, members []*corev1.Node) error {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	short := map[string]bool{}
	for _, node := range members {
		fits := true
		for name, quantity := range requests {
			if quantity.Cmp(node.Status.Allocatable[name]) > 0 {
				fits, short[fmt.Sprintf("%s %s", &quantity, name)] = false, true
			}
		}
		if fits {
			return nil
		}
	}
	if len(members) == 0 {
		return nil
	}
	return link.Refuse("NoNodeFits", "no single node of %s has %s; ask for less, add a larger node, or say in the Peering's nodes.elastic what an autoscaler can add",
		config.Host.Name, strings.Join(slices.Sorted(maps.Keys(short)), " and "))
}
