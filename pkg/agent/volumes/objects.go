// Package volumes gives home claims volumes in a link's host.
//
// Three objects make one volume. The user's claim at home is bound to a stand-in
// PersistentVolume, which pins pods to the host and holds the volume's ID. A claim
// of the same name in the host, marked with that ID, holds the data.
//
// No absence ever deletes data. A host claim is deleted only when home has marked as
// Released the very stand-in, and for the very claim, that it was last bound to.
package volumes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/exclave-dev/exclave/pkg/contract"
)

const (
	// idAnnotation on a host claim holds its volume's ID, which is its stand-in's handle.
	idAnnotation = "exclave.dev/volume"
	// bindingAnnotation on a host claim holds the binding at home that may delete it.
	bindingAnnotation = "exclave.dev/binding"
	// madeAnnotation on a stand-in says that the host has had its claim, so that a
	// lost volume is never replaced by an empty one.
	madeAnnotation = "exclave.dev/made"

	// The attributes of a stand-in, which cannot change.
	versionAttribute       = "version"
	namespaceAttribute     = "namespace"
	claimAttribute         = "claim"
	hostNamespaceAttribute = "hostNamespace"
)

// standIn returns the PersistentVolume that binds a home claim to a link's host.
func standIn(config *contract.Link, offload *contract.Offload, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name:   contract.VolumeName(config.ID, string(claim.UID)),
			Labels: map[string]string{contract.LinkLabel: config.ID, contract.NamespaceLabel: claim.Namespace, contract.HostLabel: config.Host.Name},
			// Without this, home would try to delete a released volume itself, and fail it.
			Annotations: map[string]string{storagehelpers.AnnDynamicallyProvisioned: contract.VolumeDriver},
		},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
				Driver:       contract.VolumeDriver,
				VolumeHandle: cmp.Or(claim.Annotations[contract.AdoptAnnotation], string(claim.UID)),
				VolumeAttributes: map[string]string{
					versionAttribute: "1", namespaceAttribute: claim.Namespace, claimAttribute: claim.Name, hostNamespaceAttribute: offload.HostNamespace,
				},
			}},
		},
	}
	if class.ReclaimPolicy != nil {
		volume.Spec.PersistentVolumeReclaimPolicy = *class.ReclaimPolicy
	}
	if claim.Annotations[contract.AdoptAnnotation] != "" {
		volume.Annotations[madeAnnotation] = "true"
	}
	if !pinsLater(config, claim) {
		volume.Spec.NodeAffinity = pin(config, nil)
	}
	return volume
}

// hostClaim returns the claim that holds a bound home claim's data. Annotations
// stay at home: they are orders to its controllers, or their notes.
func hostClaim(config *contract.Link, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) *corev1.PersistentVolumeClaim {
	labels := map[string]string{}
	maps.Copy(labels, claim.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, "exclave.dev/") })
	// An Argo CD in the host would take the claim for its own by this label, and prune it.
	delete(labels, "app.kubernetes.io/instance")
	labels[contract.LinkLabel], labels[contract.NamespaceLabel] = config.ID, claim.Namespace
	host := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: hostNamespace(volume), Name: claim.Name, Labels: labels,
			Annotations: map[string]string{idAnnotation: volume.Spec.CSI.VolumeHandle, bindingAnnotation: binding(volume)},
		},
		Spec: corev1.PersistentVolumeClaimSpec{AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, Resources: claim.Spec.Resources},
	}
	if named := storagehelpers.GetPersistentVolumeClaimClass(claim); slices.Contains(config.Host.StorageClasses, named) {
		host.Spec.StorageClassName = &named
	} else if config.Host.StorageClass != "" {
		host.Spec.StorageClassName = new(config.Host.StorageClass)
	}
	return host
}

// binding names one stand-in bound to one claim. A restored copy of either has another UID.
func binding(volume *corev1.PersistentVolume) string {
	if volume.Spec.ClaimRef == nil {
		return ""
	}
	return string(volume.UID) + "/" + string(volume.Spec.ClaimRef.UID)
}

// madeFor returns the name of the home claim that a link's stand-in was made for,
// which is empty for any other volume.
func madeFor(linkID string, volume *corev1.PersistentVolume) types.NamespacedName {
	if csi := volume.Spec.CSI; csi != nil && csi.Driver == contract.VolumeDriver && volume.Labels[contract.LinkLabel] == linkID {
		return types.NamespacedName{Namespace: csi.VolumeAttributes[namespaceAttribute], Name: csi.VolumeAttributes[claimAttribute]}
	}
	return types.NamespacedName{}
}

func hostNamespace(volume *corev1.PersistentVolume) string {
	return volume.Spec.CSI.VolumeAttributes[hostNamespaceAttribute]
}

// holds reports whether a host claim is the link's, and holds the volume of that ID.
func holds(linkID string, host *corev1.PersistentVolumeClaim, id string) bool {
	return host != nil && host.Labels[contract.LinkLabel] == linkID && host.Annotations[idAnnotation] == id
}

// bound reports whether home has bound a claim and a volume to each other.
func bound(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) bool {
	return claim.Status.Phase == corev1.ClaimBound && claim.Spec.VolumeName == volume.Name && volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID == claim.UID
}
