package contract

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// HostClaimLabelPrefix starts the labels that say which of its host's claims a virtual node reaches.
const HostClaimLabelPrefix = "claims." + KeyPrefix

// HostClaimLabel is on the virtual nodes that reach one of a home namespace's hostClaims.
func HostClaimLabel(namespace, claim string) string {
	return HostClaimLabelPrefix + labelValue(namespace+"."+claim)
}

// ReachesHostClaims reports whether a virtual node with these labels reaches each of the hostClaims that a pod mounts.
func (o *Offload) ReachesHostClaims(pod *corev1.Pod, nodeLabels map[string]string) bool {
	return !slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		claim := volume.PersistentVolumeClaim
		return claim != nil && slices.Contains(o.HostClaims, claim.ClaimName) && nodeLabels[HostClaimLabel(pod.Namespace, claim.ClaimName)] == ""
	})
}
