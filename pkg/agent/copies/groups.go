package copies

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// group is true of a kind of PodGroup. A host's scheduler sets room aside for
// each, so one crosses only with its pods, as a ConfigMap does.
func (k kind) group() bool { return k.Name == contract.PodGroupKind }

// everywhere is true of the kinds whose objects all cross, to every host of their namespace.
func (k kind) everywhere() bool { return k.reflected() && !k.group() }

// belongsTo reports whether a pod is one of a reflected object's. Unless the pod names its
// PodGroup in a known way this is a guess: by any label or annotation, or by a shared owner.
func belongsTo(pod *corev1.Pod, k kind, object metav1.Object) bool {
	if name := contract.PodGroupOf(pod); name != "" && k.group() {
		return name == object.GetName()
	}
	for _, values := range []map[string]string{pod.Labels, pod.Annotations} {
		for _, value := range values {
			if value == object.GetName() {
				return true
			}
		}
	}
	return slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.UID == object.GetUID() ||
			slices.ContainsFunc(object.GetOwnerReferences(), func(other metav1.OwnerReference) bool { return other.UID == owner.UID })
	})
}

// groupsOf returns a pod's PodGroups of one kind: the one that it names, which
// may not exist yet, or else those of the candidates that it seems to belong to.
func groupsOf(pod *corev1.Pod, k kind, candidates []*metav1.PartialObjectMetadata) []key {
	var keys []key
	if name := contract.PodGroupOf(pod); name != "" {
		if len(validation.IsDNS1123Subdomain(name)) == 0 {
			keys = append(keys, key{k, pod.Namespace, name})
		}
		return keys
	}
	for _, candidate := range candidates {
		if belongsTo(pod, k, candidate) {
			keys = append(keys, key{k, pod.Namespace, candidate.Name})
		}
	}
	return keys
}

// cachedGroups returns a pod's PodGroups, of the kinds that its own policy reflects.
func (c *Copier) cachedGroups(pod *corev1.Pod) []key {
	var keys []key
	for _, k := range kinds(c.config.OffloadOf(pod)) {
		if k.group() {
			keys = append(keys, groupsOf(pod, k, c.watches[scope{k, pod.Namespace}].home.List())...)
		}
	}
	return keys
}

// liveGroups is cachedGroups for a new pod, whose PodGroup the watch may have yet to show.
func (c *Copier) liveGroups(ctx context.Context, pod *corev1.Pod) ([]key, error) {
	if contract.PodGroupOf(pod) != "" {
		return c.cachedGroups(pod), nil
	}
	var keys []key
	for _, k := range kinds(c.config.OffloadOf(pod)) {
		if !k.group() {
			continue
		}
		candidates, err := c.listAtHome(ctx, k, pod.Namespace)
		if err != nil {
			return nil, err
		}
		keys = append(keys, groupsOf(pod, k, candidates)...)
	}
	return keys, nil
}

// observeAgain finds the pods of a PodGroup that has come to light after them.
func (c *Copier) observeAgain(namespace string) {
	c.observing.Lock()
	defer c.observing.Unlock()
	for _, pod := range c.link.HostPods.By(cluster.ByLink, c.link.ID) {
		if pod.HomeNamespace == namespace && !pod.Finished {
			c.observe(nil, pod)
		}
	}
}

// awaitLastStatus keeps the PodGroups of a pod that has finished for a moment, in which the
// host's scheduler can say how the group ended. A group that is withdrawn goes at once.
func (c *Copier) awaitLastStatus(keys []key) {
	for _, k := range keys {
		if k.Kind.group() {
			c.histories.change(k, func(h *history) { h.keptUntil = time.Now().Add(linger) })
		}
	}
}

// members is where the pods of a reflected object are.
type members struct {
	// here holds those that are this link's to run.
	here []*corev1.Pod
	// elsewhere is true if one is on a node, or has been sent to a host, that is not this link's.
	elsewhere bool
	// live is true if one has neither finished nor been deleted.
	live bool
}

// onlyElsewhere is true of an object that this link has no say about.
func (m members) onlyElsewhere() bool { return m.elsewhere && len(m.here) == 0 }

func (c *Copier) membersOf(k kind, object metav1.Object) members {
	var m members
	for _, cached := range c.link.HomePods.In(object.GetNamespace()) {
		pod := cached.Decode()
		if !belongsTo(pod, k, object) {
			continue
		}
		m.live = m.live || !cached.Finished && pod.DeletionTimestamp == nil
		switch {
		case c.link.Serves(pod):
			m.here = append(m.here, pod)
		case pod.Spec.NodeName != "", contract.SentFor(pod) != "":
			m.elsewhere = true
		}
	}
	return m
}

// Holdup says why the host does not admit a pod's PodGroup, and what to change. It is empty if nothing is known.
func (c *Copier) Holdup(pod *corev1.Pod) string {
	for _, k := range c.usage.of(pod.UID) {
		if why := c.histories.get(k).holdup; why != "" {
			return why
		}
	}
	return ""
}

// OnHoldup has a function called for each home pod whose Holdup has changed.
func (c *Copier) OnHoldup(changed func(types.NamespacedName)) { c.onHoldup.Store(&changed) }

func (c *Copier) setHoldup(k key, group metav1.Object, why string) {
	if c.histories.get(k).holdup == why {
		return
	}
	c.histories.change(k, func(h *history) { h.holdup = why })
	if changed := c.onHoldup.Load(); changed != nil {
		for _, pod := range c.membersOf(k.Kind, group).here {
			(*changed)(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name})
		}
	}
}
