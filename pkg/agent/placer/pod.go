package placer

import (
	"cmp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// pod is one version of a home pod, with what every plan would otherwise work out again.
type pod struct {
	// Pod is whole while it is unbound. After that only its names, node, phase and time of binding are kept.
	*corev1.Pod
	// seen is when this process first saw the pod.
	seen time.Time

	requests, limits amounts
	devices          int64
	owner            metav1.OwnerReference
	group            groupKey
	// job and podGroup may say how large its group is.
	job, podGroup sizeSource

	// The rest is set only while it is unbound.
	policy     string
	offload    *contract.Offload
	assignment contract.Assignment
	affinity   nodeaffinity.RequiredNodeAffinity
	// mayStayHome is true of a pod that one of the home's real nodes could take.
	mayStayHome bool
}

// groupKey names the pods that go to one host. It is zero for a pod in no group.
type groupKey struct{ namespace, label, value string }

func newPod(config *contract.Link, object *corev1.Pod, seen time.Time) *pod {
	p := &pod{Pod: object, seen: seen, podGroup: podGroupOf(object)}
	if !cluster.Finished(object) {
		p.requests = amountsOf(usage.Of(object))
		p.limits = amountsOf(resourcehelper.PodLimits(object, resourcehelper.PodResourcesOptions{}))
		p.devices = p.requests.devices()
	}
	offload := config.OffloadOf(object)
	if offload == nil {
		offload = &contract.Offload{}
	}
	p.group = groupOf(offload, object, p.podGroup)
	if owner := metav1.GetControllerOf(object); owner != nil {
		p.owner = *owner
	}
	if p.owner.Kind == "Job" && p.owner.APIVersion == batchv1.SchemeGroupVersion.String() {
		p.job = sizeSource{resource: batchv1.SchemeGroupVersion.WithResource("jobs"), name: p.owner.Name, owner: p.owner.UID, group: p.group}
	}
	if object.Spec.NodeName != "" || cluster.Finished(object) {
		p.Pod = trimmed(object)
		return p
	}
	p.policy, p.offload, p.assignment = object.Labels[contract.PlacedByLabel], offload, contract.AssignmentOf(object)
	p.affinity = nodeaffinity.GetRequiredNodeAffinity(object)
	// The affinity that keeps a labelled group together asks for a label that no real node has.
	p.mayStayHome = config.Home.RunsPods && offload.Placement != contract.HostsOnly && p.group.label == ""
	return p
}

func trimmed(object *corev1.Pod) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: object.Namespace, Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion,
			CreationTimestamp: object.CreationTimestamp, DeletionTimestamp: object.DeletionTimestamp,
		},
		Spec:   corev1.PodSpec{NodeName: object.Spec.NodeName},
		Status: corev1.PodStatus{Phase: object.Status.Phase, Conditions: []corev1.PodCondition{contract.PodCondition(&object.Status, corev1.PodScheduled)}},
	}
}

// groupOf goes by the first of keepTogether's labels that a pod has, as admission does.
// Failing that, a PodGroup that is reflected can be in only one host.
func groupOf(offload *contract.Offload, object *corev1.Pod, podGroup sizeSource) groupKey {
	if !offload.Selects(object.Labels) {
		return groupKey{}
	}
	for _, label := range offload.KeepTogether {
		if value, has := object.Labels[label]; has {
			return groupKey{object.Namespace, label, value}
		}
	}
	if podGroup.name != "" && slices.ContainsFunc(offload.Reflect, func(kind contract.ReflectedKind) bool { return kind.Resource == podGroup.resource.Resource }) {
		return groupKey{namespace: object.Namespace, value: podGroup.name}
	}
	return groupKey{}
}

func (p *pod) priority() int32 { return scheduling.PodPriority(p.Pod) }

// charge returns what the pod takes of one of a quota's names.
func (p *pod) charge(name corev1.ResourceName) int64 {
	if limited, ok := strings.CutPrefix(string(name), "limits."); ok {
		return p.limits[corev1.ResourceName(limited)]
	}
	return p.requests[usage.Requested(name)]
}

// awaitsHost is true of a pod that is the placer's to place. One with another's gate is not, yet.
func (p *pod) awaitsHost() bool {
	return p.policy != "" && p.DeletionTimestamp == nil && len(contract.OtherGates(p.Pod)) == 0
}

// sentTo returns the ID of the link that may have a host pod for it, or "".
func (p *pod) sentTo() string {
	if p.assignment.Node == "" {
		return ""
	}
	return p.Labels[contract.SentToLabel]
}

func (p *pod) recalled() bool { return p.sentTo() != "" && p.assignment.State == contract.Recalled }

// unschedulable is true once the home's scheduler has found no node for the pod, even by preempting.
func (p *pod) unschedulable() bool {
	scheduled := contract.PodCondition(&p.Status, corev1.PodScheduled)
	return scheduled.Status == corev1.ConditionFalse && scheduled.Reason == corev1.PodReasonUnschedulable && p.Status.NominatedNodeName == ""
}

// unheard is true of a pod that asks for a scheduler of its own, which has said nothing about it.
func (p *pod) unheard() bool {
	reason := contract.PodCondition(&p.Status, corev1.PodScheduled).Reason
	return cmp.Or(p.Spec.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName && (reason == "" || reason == corev1.PodReasonSchedulingGated)
}

// awaitsHome is true while the home's scheduler has yet to say that its real nodes are full.
func (p *pod) awaitsHome() bool { return p.mayStayHome && !contract.Gated(p.Pod) && !p.unschedulable() }

func (p *pod) tolerates(taint corev1.Taint) bool {
	return scheduling.TolerationsTolerateTaint(klog.Background(), p.Spec.Tolerations, &taint, true)
}

// hasOwnRules is true of a pod whose wishes only the home's scheduler can weigh.
func (p *pod) hasOwnRules() bool {
	affinity := p.Spec.Affinity
	if len(p.Spec.TopologySpreadConstraints) > 0 || affinity == nil {
		return len(p.Spec.TopologySpreadConstraints) > 0
	}
	if affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil || affinity.NodeAffinity == nil {
		return affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil
	}
	return slices.ContainsFunc(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution, func(term corev1.PreferredSchedulingTerm) bool {
		wishes := term.Preference.MatchExpressions
		forHome := len(wishes) == 1 && wishes[0].Key == contract.HostLabel && wishes[0].Operator == corev1.NodeSelectorOpDoesNotExist
		return !forHome
	})
}

// worksAlone is true of a pod that needs none of its group to start: a step of Argo's, or a replica.
func (p *pod) worksAlone() bool { return p.owner.Kind == "Workflow" || p.owner.Kind == "ReplicaSet" }
