package placer

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// volumes is what a pod's claims say of where it can run. It is zero for a pod with none.
type volumes struct {
	// links holds the links that have its volumes, and nodes the nodes for which volumes are being made.
	links, nodes []string
	// unbound is true if one of its claims has no volume yet.
	unbound bool
}

func volumesOf(p *pod, claim func(name string) *corev1.PersistentVolumeClaim) (v volumes) {
	for i := range p.Spec.Volumes {
		name := cluster.ClaimName(p.Pod, &p.Spec.Volumes[i])
		// One of the hostClaims belongs to no one link, and needs nothing made.
		if name == "" || slices.Contains(p.offload.HostClaims, name) {
			continue
		}
		c := claim(name)
		if c == nil || c.Spec.VolumeName == "" {
			v.unbound = true
		}
		if c == nil {
			continue
		}
		if link := contract.LinkOfVolume(c.Spec.VolumeName); link != "" {
			v.links = append(v.links, link)
		} else if selected := c.Annotations[storagehelpers.AnnSelectedNode]; selected != "" && c.Spec.VolumeName == "" {
			v.nodes = append(v.nodes, selected)
		}
	}
	return v
}

func (v volumes) reach(p *pod, n *node) bool {
	return p.offload.ReachesHostClaims(p.Pod, n.Labels) &&
		!slices.ContainsFunc(v.links, func(link string) bool { return link != n.host.link }) &&
		!slices.ContainsFunc(v.nodes, func(name string) bool { return name != n.Name })
}
