package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/podtest"
)

type object = client.Object

// id names an object in the lab.
type id struct{ cluster, kind, namespace, name string }

func (at id) String() string {
	return fmt.Sprintf("%s %s in %s", at.kind, path.Join(at.namespace, at.name), at.cluster)
}

// objects is the lab at one time. They are shared: never change one.
type objects map[id]object

func (all objects) pod(at id) *corev1.Pod {
	pod, _ := all[at].(*corev1.Pod)
	return pod
}

// where lists the objects of a kind that match, in order.
func (all objects) where(kind string, match func(id, object) bool) []id {
	found := slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(at id) bool { return at.kind != kind || !match(at, all[at]) })
	slices.SortFunc(found, func(a, b id) int { return cmp.Compare(a.String(), b.String()) })
	return found
}

// atHome is true in an offloaded namespace's home, and inHost in its host.
func (at id) atHome() bool {
	return slices.ContainsFunc(links, func(l link) bool { return at.cluster == l.home && at.namespace == l.namespace })
}

func (at id) inHost() bool {
	return slices.ContainsFunc(links, func(l link) bool { return at.cluster == l.host && at.namespace == l.namespace })
}

func (at id) virtualNode() bool {
	return slices.ContainsFunc(links, func(l link) bool { return at == id{l.home, "Node", "", l.node} })
}

func homeUID(host *corev1.Pod) types.UID {
	return types.UID(host.Annotations[contract.HomeUIDAnnotation])
}

func going(o object) bool { return o == nil || o.GetDeletionTimestamp() != nil }

func finished(p *corev1.Pod) bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// live is true of a pod that has not ended, and that nobody has asked to.
func live(o object) bool {
	p, ok := o.(*corev1.Pod)
	return ok && !going(p) && !finished(p)
}

func running(o object) bool { return live(o) && podtest.Ready(o.(*corev1.Pod)) == nil }

func jobFinished(o object) bool {
	status := o.(*batchv1.Job).Status
	return status.Succeeded+status.Failed > 0
}

// kept is true of a home pod that is made again when its host pod is lost.
func kept(p *corev1.Pod) bool {
	owner := metav1.GetControllerOf(p)
	return owner != nil && owner.Kind == "StatefulSet"
}

// recordsARun is true of a home pod which shows that it has had a host pod.
func recordsARun(p *corev1.Pod) bool {
	return p != nil && (contract.PodCondition(&p.Status, contract.Offloaded).Status == corev1.ConditionTrue || len(p.Status.ContainerStatuses) > 0)
}

func disruption(p *corev1.Pod) string {
	return contract.PodCondition(&p.Status, corev1.DisruptionTarget).Reason
}

func restarts(o object) (sum int32) {
	if p, ok := o.(*corev1.Pod); ok {
		for _, container := range p.Status.ContainerStatuses {
			sum += container.RestartCount
		}
	}
	return sum
}

// imageOf is empty for anything but a pod or a workload.
func imageOf(o object) string {
	switch o := o.(type) {
	case *corev1.Pod:
		return o.Spec.Containers[0].Image
	case *appsv1.Deployment:
		return o.Spec.Template.Spec.Containers[0].Image
	case *appsv1.StatefulSet:
		return o.Spec.Template.Spec.Containers[0].Image
	}
	return ""
}

func valueOf(o object) string {
	switch o := o.(type) {
	case *corev1.ConfigMap:
		return o.Data["value"]
	case *corev1.Secret:
		return string(o.Data["value"])
	}
	return ""
}

func holderOf(o object) string {
	if lease, ok := o.(*coordinationv1.Lease); ok {
		return ptr.Deref(lease.Spec.HolderIdentity, "")
	}
	return ""
}

func nodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func describe(o object) string {
	if o == nil {
		return "gone"
	}
	text := fmt.Sprintf("uid %.8s, version %s", o.GetUID(), o.GetResourceVersion())
	if going(o) {
		text += ", going"
	}
	switch o := o.(type) {
	case *corev1.Pod:
		return fmt.Sprintf("%s, %s on %q at %s, ready: %t, restarts: %d, %s %.8s %q %s %s %s", text, o.Status.Phase, o.Spec.NodeName, o.Status.PodIP,
			podtest.Ready(o) == nil, restarts(o), imageOf(o), homeUID(o), o.Finalizers, disruption(o), o.Status.Reason, o.Status.Message)
	case *corev1.Node:
		return fmt.Sprintf("%s, ready: %t, providerID %q, taints %v", text, nodeReady(o), o.Spec.ProviderID, o.Spec.Taints)
	case *corev1.Event:
		return o.Reason + ": " + o.Message
	case *corev1.Service:
		return text + ", at " + o.Spec.ClusterIP
	case *batchv1.Job:
		return fmt.Sprintf("%s, %d active, %d succeeded, %d failed", text, o.Status.Active, o.Status.Succeeded, o.Status.Failed)
	case *discoveryv1.EndpointSlice:
		for _, port := range o.Ports {
			text += fmt.Sprint(", port ", ptr.Deref(port.Port, 0))
		}
		for _, endpoint := range o.Endpoints {
			text += fmt.Sprintf(", %s ready: %t", endpoint.Addresses, ptr.Deref(endpoint.Conditions.Ready, true))
		}
		return text
	}
	return fmt.Sprintf("%s %s%s%s", text, valueOf(o), holderOf(o), imageOf(o))
}
