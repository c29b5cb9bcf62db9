package volumes

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// Keeper keeps one link's volumes. Its Step makes them, and Run does the rest.
type Keeper struct {
	link *link.Link
	// spending is held from counting the link's storage until more has been asked for.
	spending sync.Mutex
}

// New returns the Keeper of a link.
func New(l *link.Link) *Keeper { return &Keeper{link: l} }

// classify gives Exclave's class to a claim that has none. Home would neither
// schedule its pod nor let it grow.
func (k *Keeper) classify(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if err := judgeSpec(claim); err != nil {
		return err
	}
	next := claim.DeepCopy()
	next.Spec.StorageClassName = new(contract.StorageClass)
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, contract.ClassifiedAnnotation, time.Now().UTC().Format(time.RFC3339))
	return patch(ctx, k.link.Home.Client.CoreV1().PersistentVolumeClaims(claim.Namespace).Patch, claim, next)
}

// bind makes a claim's stand-in, to which home then binds it. The stand-in comes
// before the host claim, so that there is never a volume that home knows nothing of.
func (k *Keeper) bind(ctx context.Context, config *contract.Link, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) error {
	if err := judgeSpec(claim); err != nil {
		return err
	}
	if err := judgeClass(claim, class); err != nil {
		return err
	}
	offload := config.Offload(claim.Namespace)
	host, err := k.liveHostClaim(ctx, offload.HostNamespace, claim.Name)
	if err != nil {
		return err
	}
	volume := standIn(config, offload, claim, class)
	if holds(config.ID, host, string(claim.UID)) { // It has been bound since it was read, or home has been restored.
		volume.Annotations[madeAnnotation] = "true"
	} else if err := judgeName(config, claim, host); err != nil {
		return err
	}
	_, err = k.link.Home.Client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
	return err
}

// makeInHost sees to it that a bound claim has its host claim.
func (k *Keeper) makeInHost(ctx context.Context, config *contract.Link, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) error {
	host, err := k.liveHostClaim(ctx, hostNamespace(volume), claim.Name)
	if err != nil {
		return err
	}
	if err := judgeHost(config, volume, host); err != nil {
		return err
	}
	if host == nil {
		host = hostClaim(config, claim, volume)
		err := k.withinQuota(ctx, config, host, func() error {
			_, err := k.link.Host.Client.CoreV1().PersistentVolumeClaims(host.Namespace).Create(ctx, host, metav1.CreateOptions{})
			return err
		})
		if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
			return link.Refuse("RefusedByHost", "%s does not take claim %s: %v", config.Host.Name, claim.Name, err)
		} else if err != nil {
			return err
		}
	}
	if volume.Annotations[madeAnnotation] != "" {
		return nil
	}
	next := volume.DeepCopy()
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, madeAnnotation, "true")
	return patch(ctx, k.link.Home.Client.CoreV1().PersistentVolumes().Patch, volume, next)
}

func (k *Keeper) liveHostClaim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	return found(k.link.Host.Client.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{}))
}

// found turns NotFound into nil.
func found[T any](object *T, err error) (*T, error) {
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

func exactly(object metav1.Object) metav1.DeleteOptions {
	return metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}}
}

type patcher[T any] func(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error)

// patch sends a difference, if there is one, and only over the version that it was made from.
func patch[T client.Object](ctx context.Context, send patcher[T], old, next T, subresource ...string) error {
	if equality.Semantic.DeepEqual(old, next) {
		return nil
	}
	difference, err := client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{}).Data(next)
	if err == nil {
		_, err = send(ctx, old.GetName(), types.MergePatchType, difference, metav1.PatchOptions{}, subresource...)
	}
	return err
}
