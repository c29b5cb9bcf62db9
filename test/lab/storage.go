package lab

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/must"
)

const standInDriver = "lab.local/stand-in"

// AddStorage makes a StorageClass, and stands in for its driver until the test ends.
// A volume is a local folder on the node where its first pod lands. It grows in
// name only, and goes with its claim. The cluster needs controllers and a scheduler.
func (c *Cluster) AddStorage(t testing.TB, class string) {
	t.Helper()
	must.Succeed(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: class}, Provisioner: standInDriver,
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer), AllowVolumeExpansion: new(true),
	})))
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	serve := func(resource string, kind runtime.Object, handle func(context.Context, client.Object) error) {
		// A request fails while the cluster is cut. After a conflict, a newer event is on its way.
		try := func(object any) {
			_ = Poll(t.Context(), func() error { return ignoreOvertaken(handle(t.Context(), object.(client.Object))) })
		}
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(c.Clientset.CoreV1().RESTClient(), resource, "", fields.Everything()),
			ObjectType:    kind,
			Handler:       cache.ResourceEventHandlerFuncs{AddFunc: try, UpdateFunc: func(_, object any) { try(object) }},
		})
		running.Go(func() { informer.RunWithContext(t.Context()) })
	}
	serve("persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, func(ctx context.Context, object client.Object) error {
		switch claim := object.(*corev1.PersistentVolumeClaim); {
		case storagehelpers.GetPersistentVolumeClaimClass(claim) != class:
		case claim.Spec.VolumeName == "" && claim.Annotations[storagehelpers.AnnSelectedNode] != "":
			return c.provision(ctx, claim)
		case claim.Status.Phase == corev1.ClaimBound && claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
			return c.expand(ctx, claim.DeepCopy())
		}
		return nil
	})
	serve("persistentvolumes", &corev1.PersistentVolume{}, func(ctx context.Context, object client.Object) error {
		volume := object.(*corev1.PersistentVolume)
		if volume.Spec.StorageClassName != class || volume.Status.Phase != corev1.VolumeReleased {
			return nil
		}
		if err := os.RemoveAll(c.volumeDir(volume.Name)); err != nil {
			return err
		}
		return c.Client.Delete(ctx, volume.DeepCopy())
	})
}

// volumeDir is the folder of a PersistentVolume that AddStorage made.
func (c *Cluster) volumeDir(volume string) string { return filepath.Join(c.dir, "volumes", volume) }

func (c *Cluster) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	name := "pvc-" + string(claim.UID)
	if err := os.MkdirAll(c.volumeDir(name), 0o755); err != nil {
		return err
	}
	if err := os.Chmod(c.volumeDir(name), 0o777); err != nil { // Pods run as any user.
		return err
	}
	return c.Client.Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{storagehelpers.AnnDynamicallyProvisioned: standInDriver}},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: *claim.Spec.StorageClassName, AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests.DeepCopy(),
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			PersistentVolumeSource:        corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: c.volumeDir(name)}},
			ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{
					{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{claim.Annotations[storagehelpers.AnnSelectedNode]}},
				},
			}}}},
		},
	})
}

func (c *Cluster) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	volume := &corev1.PersistentVolume{}
	if err := c.Client.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume); err != nil {
		return err
	}
	grown := volume.DeepCopy()
	grown.Spec.Capacity, claim.Status.Capacity = claim.Spec.Resources.Requests.DeepCopy(), claim.Spec.Resources.Requests.DeepCopy()
	if err := c.Client.Patch(ctx, grown, client.MergeFrom(volume)); err != nil {
		return err
	}
	return c.Client.Status().Update(ctx, claim)
}

func ignoreOvertaken(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
