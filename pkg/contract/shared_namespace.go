package contract

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// SharedOffload returns a namespace's offload from those of its policies, which come in order
// of precedence. At least one is not Elsewhere, and those agree on what is the namespace's.
func SharedOffload(policies []Offload) Offload {
	if len(policies) == 1 {
		return policies[0]
	}
	shared := Offload{Policies: policies}
	carried := shared.Carried()
	shared = carried[0]
	shared.Policies, shared.PodSelector, shared.Reflect = policies, noPod(), nil
	for _, o := range carried {
		for _, kind := range o.Reflect {
			if !slices.Contains(shared.Reflect, kind) {
				shared.Reflect = append(shared.Reflect, kind)
			}
		}
		shared.HostClaims = slices.Compact(slices.Sorted(slices.Values(slices.Concat(shared.HostClaims, o.HostClaims))))
		if o.Placement != shared.Placement {
			shared.Placement = HomeOrHosts
		}
		// A pod that has started, and whose policy cannot be told, gets the terms that end no pod.
		if o.OnDisconnect == OnDisconnectKeep {
			shared.OnDisconnect = OnDisconnectKeep
		}
		shared.HostSchedulerName = cmp.Or(shared.HostSchedulerName, o.HostSchedulerName)
	}
	return shared
}

// noPod selects nothing. An agent that knows of only one policy to a namespace
// therefore starts no pod in a shared one, and shows this selector as the reason.
func noPod() *metav1.LabelSelector {
	const key = KeyPrefix + "upgrade-the-agent"
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: key, Operator: metav1.LabelSelectorOpExists}, {Key: key, Operator: metav1.LabelSelectorOpDoesNotExist},
	}}
}

// Carried returns the offload of each policy whose pods in the namespace may cross the link.
func (o *Offload) Carried() []Offload {
	if o.Policies == nil {
		return []Offload{*o}
	}
	return slices.DeleteFunc(slices.Clone(o.Policies), func(policy Offload) bool { return policy.Elsewhere })
}

// Selects reports whether the podSelector picks a pod's labels.
func (o *Offload) Selects(pod labels.Set) bool {
	if o.PodSelector == nil {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(o.PodSelector)
	return err == nil && selector.Matches(pod)
}

// Claimant returns the first of a shared namespace's policies that picks a pod's labels, or nil.
func (o *Offload) Claimant(pod labels.Set) *Offload {
	for i := range o.Policies {
		if o.Policies[i].Selects(pod) {
			return &o.Policies[i]
		}
	}
	return nil
}

// OffloadOf returns the offload of a home pod's own policy. For a pod that no policy sends
// over this link it returns the namespace's, which does not select the pod, or else nil.
func (l *Link) OffloadOf(pod *corev1.Pod) *Offload {
	shared := l.Offload(pod.Namespace)
	if shared == nil {
		return nil
	}
	claimant := shared.Claimant(pod.Labels)
	if claimant == nil || claimant.Elsewhere {
		return shared
	}
	own := *claimant
	own.Leaving = shared.Leaving
	return &own
}
