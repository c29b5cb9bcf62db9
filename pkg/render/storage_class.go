package render

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
)

// storageClass adds a home's class. It leaves the choice of a host to the scheduler, and rules out real nodes.
func (r *renderer) storageClass(links []*link.Link) {
	if len(link.WithHome(links, r.Cluster.Name)) == 0 {
		return
	}
	r.Add(&storagev1.StorageClass{
		ObjectMeta:           link.SharedMeta("", contract.StorageClass),
		Provisioner:          contract.VolumeDriver,
		VolumeBindingMode:    new(storagev1.VolumeBindingWaitForFirstConsumer),
		AllowVolumeExpansion: new(true),
		AllowedTopologies: []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{
			Key:    contract.ModeLabel,
			Values: []string{string(contract.NodesAggregate), string(contract.NodesPool), string(contract.NodesPerNode)},
		}}}},
	})
}
