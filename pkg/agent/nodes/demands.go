package nodes

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// amounts is what a pod takes of a node, and of the link's quota. Pods that are alike share one.
type amounts struct {
	requests, quota corev1.ResourceList
	// rules holds the pod's selectors and tolerations.
	rules *corev1.Pod
}

// demand is one home pod on a virtual node.
type demand struct {
	*amounts
	// pod holds only what contract.CountPods reads.
	pod      *corev1.Pod
	priority int32
	// waiting is true until the pod has a host node, whose free room then shows it.
	waiting bool
}

// demands is what the link's own pods take.
type demands struct {
	byVirtualNode map[string][]demand
	byHostNode    usage.ByNode
}

// demandReader reads each version of a pod once, since decoding is most of the work. Its zero value is ready to use.
type demandReader struct {
	read, earlier map[types.UID]readPod
	alike         map[string]*amounts
}

type readPod struct {
	*amounts
	version   string
	node      string
	boundAt   metav1.Time
	priority  int32
	daemonSet bool
}

func (r *demandReader) all(l *link.Link, config *contract.Link) demands {
	r.earlier, r.read = r.read, make(map[types.UID]readPod, len(r.read))
	if len(r.alike) > 2*len(r.earlier) || r.alike == nil {
		r.alike = map[string]*amounts{}
	}
	all := demands{byVirtualNode: map[string][]demand{}, byHostNode: usage.ByNode{}}
	counted := map[types.UID]bool{}
	for _, home := range l.BoundPods() {
		if home.Finished {
			continue
		}
		counted[home.UID] = true
		read := r.one(config, home)
		d := demand{amounts: read.amounts, priority: read.priority, waiting: true, pod: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{UID: home.UID, CreationTimestamp: read.boundAt}, Spec: corev1.PodSpec{NodeName: read.node},
		}}
		// The host's pod also has what the host's admission added.
		if pair, paired := l.Pair(home.Namespace, home.Name); paired {
			inHost := r.one(config, pair.Host)
			d.waiting = pair.Host.NodeName == "" && !pair.Host.Finished
			if !d.waiting {
				d.amounts = inHost.amounts
			}
		} else if read.daemonSet && config.Nodes.Mode != contract.NodesPerNode {
			d.amounts, d.waiting = &amounts{}, false // The host will never run it.
		}
		all.byVirtualNode[home.NodeName] = append(all.byVirtualNode[home.NodeName], d)
	}
	for _, host := range l.HostPods.By(cluster.ByLink, l.ID) {
		if host.NodeName == "" || host.Finished {
			continue
		}
		// Whoever sent a pod here takes it off the Room until that counts it.
		if home := l.HomePods.Get(host.HomeNamespace, host.Name); home != nil && home.UID == host.HomeUID && !home.Finished && !counted[home.UID] {
			continue
		}
		if all.byHostNode[host.NodeName] == nil {
			all.byHostNode[host.NodeName] = corev1.ResourceList{}
		}
		usage.Add(all.byHostNode[host.NodeName], r.one(config, host).requests)
	}
	for _, list := range all.byVirtualNode {
		slices.SortFunc(list, func(a, b demand) int {
			return cmp.Or(a.pod.CreationTimestamp.Compare(b.pod.CreationTimestamp.Time), cmp.Compare(a.pod.UID, b.pod.UID))
		})
	}
	r.earlier = nil
	return all
}

func (r *demandReader) one(config *contract.Link, cached *cluster.Pod) readPod {
	read, known := r.read[cached.UID]
	if !known {
		read = r.earlier[cached.UID]
	}
	if read.version != cached.ResourceVersion {
		pod := cached.Decode()
		owner := metav1.GetControllerOf(pod)
		read = readPod{
			amounts: r.shared(amountsOf(config, pod)), version: cached.ResourceVersion, node: cached.NodeName,
			boundAt: metav1.NewTime(contract.BoundAt(pod)), daemonSet: owner != nil && owner.Kind == "DaemonSet",
			priority: corev1helpers.PodPriority(pod),
		}
	}
	r.read[cached.UID] = read
	return read
}

func (r *demandReader) shared(a *amounts) *amounts {
	rules, _ := a.rules.Spec.Marshal() // What was decoded encodes.
	key := fmt.Sprint(amountsText(a.requests), amountsText(a.quota), string(rules))
	if r.alike[key] == nil {
		r.alike[key] = a
	}
	return r.alike[key]
}

func amountsOf(config *contract.Link, pod *corev1.Pod) *amounts {
	rules := &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}}
	if pod.Spec.Affinity != nil {
		rules.Spec.Affinity = &corev1.Affinity{NodeAffinity: pod.Spec.Affinity.NodeAffinity}
	}
	return &amounts{requests: usage.Of(pod), quota: usage.OfQuota(config.Quota, pod), rules: rules}
}
