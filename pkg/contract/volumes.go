package contract

const (
	// StorageClass is rendered in every home. Its volumes are made in hosts.
	StorageClass = "exclave"
	// VolumeDriver is that class's provisioner, and the CSI driver of the
	// PersistentVolumes that stand at home for volumes in hosts. No kubelet has it.
	VolumeDriver = "volumes.exclave.dev"
	// VolumePrefix starts the name of each of those PersistentVolumes.
	VolumePrefix = "exclave-"
	// AdoptAnnotation on a new home claim holds the ID of a volume that a host has
	// kept from an earlier claim of that name, and asks for that volume.
	AdoptAnnotation = "exclave.dev/adopt-volume"
	// ClassifiedAnnotation on a home claim holds when an agent last told the scheduler
	// that it has StorageClass. It is all of a claim's metadata that a link may write.
	ClassifiedAnnotation = "exclave.dev/classified"
)

// VolumeName names a link's PersistentVolume for a home claim. A claim shows only
// the name of its volume, so the name says whose it is.
func VolumeName(linkID, claimUID string) string { return VolumePrefix + claimUID + "." + linkID }
