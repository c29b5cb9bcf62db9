package chaos

import (
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

const cloudPeriod = 5 * time.Second

// nodeDeletion says why the test deleted a Node.
type nodeDeletion string

const (
	outright nodeDeletion = "outright"
	// The released version gives its nodes no providerID, and so loses them.
	byCloudBeforeUpgrade nodeDeletion = "by the cloud, under the released version"
	byCloud              nodeDeletion = "by the cloud"
)

// cloud keeps the Nodes that the test has deleted.
type cloud struct {
	mu      sync.Mutex
	deleted map[types.UID]nodeDeletion
}

func (c *cloud) note(node types.UID, why nodeDeletion) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.deleted == nil {
		c.deleted = map[types.UID]nodeDeletion{}
	}
	c.deleted[node] = why
}

func (c *cloud) deletions() map[types.UID]nodeDeletion {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.deleted)
}

// deleteUnknownNodes stands in for GKE's and AKS's cloud controllers. They delete
// a Node that is not Ready, is none of their machines, and has no providerID.
func (w *world) deleteUnknownNodes() {
	why := byCloudBeforeUpgrade
	if w.upgraded() {
		why = byCloud
	}
	now := w.history.now()
	for _, at := range now.where("Node", func(at id, o object) bool { return at.name != at.cluster+"-1" && !nodeReady(o.(*corev1.Node)) }) {
		if now[at].(*corev1.Node).Spec.ProviderID != "" {
			w.tally.Add("(times that the cloud spared a node that was not Ready)")
			continue
		}
		w.cloud.note(now[at].GetUID(), why)
		if w.delete(at.cluster, now[at]) == nil {
			w.tally.Add("(nodes deleted " + string(why) + ")")
			w.story.tell("the cloud deletes " + at.String())
		}
	}
}

// upgraded is true from the moment at which the released version has gone, and this one has written each link's node.
func (w *world) upgraded() bool {
	now := w.history.now()
	for at, o := range now {
		if imageOf(o) == releasedImage && at.namespace == system {
			return false
		}
	}
	if len(now.where("Node", func(at id, o object) bool { return at.virtualNode() && o.(*corev1.Node).Spec.ProviderID != "" })) == len(links) {
		w.wasUpgraded.Store(true)
	}
	return w.wasUpgraded.Load()
}
