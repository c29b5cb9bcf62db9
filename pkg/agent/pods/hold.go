package pods

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// Hold keeps a host pod from starting until a ConfigMap exists, by mounting that as a volume whose name starts with "exclave-".
func Hold(host *corev1.Pod, name, configMap string) {
	// Where this home is itself a host, the pod may be held for its own home too.
	for slices.ContainsFunc(host.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name }) {
		name += "-on"
	}
	path := "/var/run/exclave.dev/" + strings.TrimPrefix(name, "exclave-")
	host.Spec.Volumes = append(host.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}},
	}})
	// A kubelet skips a volume that no container mounts.
	first := &host.Spec.Containers[0]
	first.VolumeMounts = append(first.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: true})
}

// ReleaseHold makes the ConfigMap that a held pod waits for, which goes when the pod does.
func ReleaseHold(ctx context.Context, l *link.Link, host *corev1.Pod, homeNamespace, configMap string) error {
	configMaps := l.Host.Client.CoreV1().ConfigMaps(host.Namespace)
	wanted := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name:            configMap,
		Labels:          map[string]string{contract.LinkLabel: l.ID, contract.NamespaceLabel: homeNamespace},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: host.Name, UID: host.UID}},
	}}
	if _, err := configMaps.Create(ctx, wanted, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	existing, err := configMaps.Get(ctx, configMap, metav1.GetOptions{})
	if err != nil || slices.ContainsFunc(existing.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == host.UID }) {
		return err
	}
	if existing.Labels[contract.LinkLabel] != l.ID {
		return fmt.Errorf("ConfigMap %s/%s already exists, and this link did not make it; delete it", host.Namespace, configMap)
	}
	// It is an earlier host pod's, and the garbage collector could take it before the kubelet has read it.
	if err := configMaps.Delete(ctx, configMap, *metav1.NewPreconditionDeleteOptions(string(existing.UID))); client.IgnoreNotFound(err) != nil {
		return err
	}
	_, err = configMaps.Create(ctx, wanted, metav1.CreateOptions{})
	return err
}
