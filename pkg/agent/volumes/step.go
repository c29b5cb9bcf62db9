package volumes

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/component-helpers/storage/ephemeral"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/pods"
	"github.com/exclave-dev/exclave/pkg/contract"
)

const (
	pending = "ClaimPending"
	// bindingTime is how long a new pod waits for home's controllers before it says so.
	bindingTime = 3 * time.Second
)

// Step gives a pod its claims in the host. It reads no cache, in which an earlier
// claim of the same name could pass for the pod's.
func (k *Keeper) Step() pods.Step { return pods.Step{Prepare: k.prepare, Translate: translate} }

// translate leaves a generic ephemeral volume's claim to home, which ends it with the home pod.
func translate(in pods.Input, host *corev1.Pod) error {
	for i := range host.Spec.Volumes {
		if volume := &host.Spec.Volumes[i]; volume.Ephemeral != nil {
			volume.VolumeSource = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: cluster.ClaimName(in.Home, volume)}}
		}
	}
	return nil
}

func (k *Keeper) prepare(ctx context.Context, in pods.Input) error {
	for _, volume := range in.Home.Spec.Volumes {
		if cluster.ClaimName(in.Home, &volume) == "" {
			continue
		}
		var err error
		young := time.Since(in.Home.CreationTimestamp.Time) < 2*bindingTime
		_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, bindingTime, true, func(context.Context) (bool, error) {
			err = k.prepareClaim(ctx, in, &volume)
			refusal, refused := errors.AsType[*link.Refusal](err)
			return !young || !refused || refusal.Reason != pending, nil
		}) // What the last try said is in err.
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) prepareClaim(ctx context.Context, in pods.Input, source *corev1.Volume) error {
	name := cluster.ClaimName(in.Home, source)
	if slices.Contains(in.Link.Offload(in.Home.Namespace).HostClaims, name) {
		return k.prepareHostClaim(ctx, in, name)
	}
	claim, err := found(k.link.Home.Client.CoreV1().PersistentVolumeClaims(in.Home.Namespace).Get(ctx, name, metav1.GetOptions{}))
	switch {
	case err != nil:
		return err
	case claim == nil:
		return link.Refuse(pending, "claim %s does not exist; make it", name)
	case claim.DeletionTimestamp != nil && in.Home.Status.Phase != corev1.PodRunning: // A running pod is only being restored.
		return link.Refuse(pending, "claim %s is being deleted; delete the pod too, and make both again", name)
	case source.Ephemeral != nil && ephemeral.VolumeIsForPod(in.Home, claim) != nil:
		return link.Refuse(pending, "claim %s was not made for this pod; delete it, or rename volume %s", name, source.Name)
	case claim.Spec.VolumeName == "":
		if err := k.take(ctx, in, claim); err != nil {
			return err
		}
		return link.Refuse(pending, "home has not bound claim %s yet; its controller manager does that", name)
	}
	volume, err := found(k.link.Home.Client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{}))
	if err != nil {
		return err
	} else if volume == nil {
		return link.Refuse(pending, "claim %s names volume %s, which does not exist; restore it, or make the claim again", name, claim.Spec.VolumeName)
	}
	if refusal := judgeVolume(in.Link, in.Offload, claim, volume); refusal != nil {
		// On another node the pod could run, unless the volume is at home and the pod may not be.
		inOtherHost := volume.Labels[contract.HostLabel] != "" && volume.Labels[contract.HostLabel] != in.Link.Host.Name
		atHome := volume.Labels[contract.HostLabel] == "" && !isPlaceholder(volume)
		refusal.Final = in.Node != nil && (inOtherHost || atHome && in.Offload.Placement != contract.HostsOnly)
		return refusal
	}
	if !bound(claim, volume) {
		return link.Refuse(pending, "home has not bound claim %s to volume %s; see `kubectl describe pvc %[1]s`", name, volume.Name)
	}
	return k.makeInHost(ctx, in.Link, claim, volume)
}

// take binds the claim of a pod that no scheduler at home has placed.
func (k *Keeper) take(ctx context.Context, in pods.Input, claim *corev1.PersistentVolumeClaim) error {
	if node := claim.Annotations[storagehelpers.AnnSelectedNode]; node != "" && k.link.Node(node) == nil {
		return link.Refuse(pending, "claim %s is getting a volume on node %s; run the pod there", claim.Name, node)
	}
	if classless(claim) {
		return k.classify(ctx, claim)
	}
	name := storagehelpers.GetPersistentVolumeClaimClass(claim)
	if name == "" {
		return judgeClass(claim, nil)
	}
	class, err := found(k.link.Home.Client.StorageV1().StorageClasses().Get(ctx, name, metav1.GetOptions{}))
	if err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(k.bind(ctx, in.Link, claim, class))
}
