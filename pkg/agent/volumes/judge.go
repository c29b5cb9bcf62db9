package volumes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// classless is true of a claim that names no class, in a home that has no default.
func classless(claim *corev1.PersistentVolumeClaim) bool {
	_, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]
	return claim.Spec.StorageClassName == nil && !annotated
}

// judgeSpec refuses an unbound claim that asks for more than a new, empty volume.
func judgeSpec(claim *corev1.PersistentVolumeClaim) error {
	field := ""
	switch spec := claim.Spec; {
	case spec.Selector != nil:
		field = "selector"
	case spec.DataSource != nil, spec.DataSourceRef != nil:
		field = "dataSource"
	case ptr.Deref(spec.VolumeAttributesClassName, "") != "":
		field = "volumeAttributesClassName"
	default:
		return nil
	}
	return link.Refuse("Unsupported", "spec.%s of claim %s names what only home has; make the claim again without it, or keep the pod at home with the OffloadPolicy's podSelector",
		field, claim.Name)
}

// judgeClass refuses a claim that home would not leave for its first pod to place.
// The class is nil if home has none of that name.
func judgeClass(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) error {
	name, why := storagehelpers.GetPersistentVolumeClaimClass(claim), ""
	switch {
	case name == "":
		why = "asks for a volume that exists at home"
	case class == nil:
		why = "is not a class at home"
	case ptr.Deref(class.VolumeBindingMode, "") != storagev1.VolumeBindingWaitForFirstConsumer:
		why = "makes its volumes at home, without waiting for a pod"
	default:
		return nil
	}
	return link.Refuse("Unsupported", "claim %s has storageClassName %q, which %s; make the claim again with storageClassName: %s", claim.Name, name, why, contract.StorageClass)
}

// judgeName refuses an unbound claim unless the host's claim of its name, or the
// lack of one, is what it asks for.
func judgeName(config *contract.Link, claim, host *corev1.PersistentVolumeClaim) error {
	adopt, present := claim.Annotations[contract.AdoptAnnotation], host != nil && host.DeletionTimestamp == nil
	switch {
	case adopt == "" && !present, adopt != "" && present && holds(config.ID, host, adopt):
		return nil
	case adopt != "":
		return link.Refuse("VolumeElsewhere", "claim %s asks for volume %s, which %s does not have under that name; correct or remove its annotation %s",
			claim.Name, adopt, config.Host.Name, contract.AdoptAnnotation)
	}
	return nameTaken(config, host)
}

func nameTaken(config *contract.Link, host *corev1.PersistentVolumeClaim) error {
	if id := host.Annotations[idAnnotation]; id != "" && holds(config.ID, host, id) {
		return link.Refuse("NameTaken", "claim %s/%s in %s holds the data of an earlier claim; to use it, give the new claim the annotation %s: %s before it is bound, or else delete it there",
			host.Namespace, host.Name, config.Host.Name, contract.AdoptAnnotation, id)
	}
	return link.Refuse("NameTaken", "claim %s/%s already exists in %s, and this link did not make it; to mount it, list it in the OffloadPolicy's hostClaims, or else rename the claim",
		host.Namespace, host.Name, config.Host.Name)
}

// judgeVolume refuses a claim whose volume is not in the pod's namespace in this host.
func judgeVolume(config *contract.Link, offload *contract.Offload, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) *link.Refusal {
	switch made := madeFor(config.ID, volume); {
	case volume.Spec.CSI == nil || volume.Spec.CSI.Driver != contract.VolumeDriver:
		return link.Refuse("VolumeElsewhere", "claim %s is bound to volume %s at home; keep the pod there with the OffloadPolicy's podSelector, or use a new claim with storageClassName: %s",
			claim.Name, volume.Name, contract.StorageClass)
	case isPlaceholder(volume):
		return notListed(offload, claim.Name)
	case made.Name == "":
		return link.Refuse("VolumeElsewhere", "the volume of claim %s is in %s, and not in %s; run the pod there", claim.Name, volume.Labels[contract.HostLabel], config.Host.Name)
	case made != client.ObjectKeyFromObject(claim):
		return link.Refuse("VolumeElsewhere", "claim %s is bound to the volume of claim %s; bind it to a claim of that name", claim.Name, made)
	case hostNamespace(volume) != offload.HostNamespace:
		return link.Refuse("VolumeElsewhere", "the volume of claim %s is in namespace %s of %s, and pods now run in %s; change namespaceMapping back, or use a new claim",
			claim.Name, hostNamespace(volume), config.Host.Name, offload.HostNamespace)
	}
	return nil
}

// judgeHost refuses a stand-in unless its host claim is there, or is yet to be made.
func judgeHost(config *contract.Link, volume *corev1.PersistentVolume, host *corev1.PersistentVolumeClaim) error {
	name := madeFor(config.ID, volume).Name
	switch ending := host != nil && host.DeletionTimestamp != nil; {
	case holds(config.ID, host, volume.Spec.CSI.VolumeHandle) && !ending:
		return nil
	case volume.Annotations[madeAnnotation] != "":
		return link.Refuse("VolumeLost", "claim %s/%s has been removed from %s; restore it there, or delete the claim at home to start with an empty volume",
			hostNamespace(volume), name, config.Host.Name)
	case ending:
		return link.Refuse(pending, "%s is still deleting an earlier claim %s; the pod starts when that has gone", config.Host.Name, name)
	case host != nil:
		return nameTaken(config, host)
	}
	return nil
}

// disposal is what becomes of a stand-in and its host claim.
type disposal string

const (
	keep          disposal = "keep both"
	deleteStandIn disposal = "delete the stand-in"
	deleteBoth    disposal = "delete both"
	// unprotect is for a host claim that the link has deleted, and that pods still hold.
	unprotect disposal = "let the host claim go"
)

func released(volume *corev1.PersistentVolume) bool {
	return volume.Status.Phase == corev1.VolumeReleased && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}

// dispose is the one decision that deletes data. The host claim may be nil.
func dispose(config *contract.Link, volume *corev1.PersistentVolume, host *corev1.PersistentVolumeClaim) disposal {
	if !released(volume) {
		return keep
	}
	// A claim that the link once made may since have been listed in hostClaims.
	made := madeFor(config.ID, volume)
	if offload := config.Offload(made.Namespace); offload != nil && slices.Contains(offload.HostClaims, made.Name) || !holds(config.ID, host, volume.Spec.CSI.VolumeHandle) {
		return deleteStandIn
	}
	lastBound := binding(volume) != "" && host.Annotations[bindingAnnotation] == binding(volume)
	switch ending := host.DeletionTimestamp != nil; {
	case ending && lastBound && slices.Contains(host.Finalizers, protectionFinalizer):
		return unprotect
	case ending:
		return deleteStandIn
	case lastBound:
		return deleteBoth
	}
	// A stand-in from a backup is Released too, though nobody has deleted its claim.
	return keep
}
