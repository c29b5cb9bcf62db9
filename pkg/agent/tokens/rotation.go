package tokens

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// podKey names a home pod.
type podKey struct {
	namespace, name string
	uid             types.UID
}

// rotation keeps token Secrets in step with their pods, under one config.
type rotation struct {
	link   *link.Link
	config *contract.Link
	caches *caches
}

func (r *rotation) watch(ctx context.Context, queue *link.Queue[podKey]) {
	if !watched.Await(ctx, r.link.HomePods.Filled(), r.link.HostPods.Filled()) {
		return
	}
	for namespace, secrets := range r.caches.secrets {
		secrets.OnChange(ctx, func(old, now *metav1.PartialObjectMetadata) {
			for _, secret := range []*metav1.PartialObjectMetadata{old, now} {
				if secret != nil && secret.Labels[Label] != "" {
					queue.Add(podKey{namespace, secret.Annotations[podAnnotation], types.UID(secret.Labels[Label])})
				}
			}
		})
	}
	r.link.HomePods.OnChange(ctx, func(old, now *cluster.Pod) {
		if now == nil {
			now = old
		}
		// A pod seen for the first time may have lost its Secret while no agent ran.
		key := podKey{now.Namespace, now.Name, now.UID}
		if _, served := r.caches.secrets[key.namespace]; served && (old == nil || r.secret(key) != nil) {
			queue.Add(key)
		}
	})
}

func (r *rotation) secret(key podKey) *metav1.PartialObjectMetadata {
	return r.caches.secrets[key.namespace].of(r.config.Offload(key.namespace).HostNamespace, key.uid)
}

func (r *rotation) sync(ctx context.Context, key podKey) (time.Duration, error) {
	if !r.caches.secrets[key.namespace].Synced() {
		return time.Second, nil
	}
	offload, secret := r.config.Offload(key.namespace), r.secret(key)
	cached := r.link.HomePods.Get(key.namespace, key.name)
	switch {
	case cached == nil || cached.UID != key.uid || cached.Finished:
		if secret == nil {
			return 0, nil
		}
		return r.remove(ctx, key, secret)
	case offload.APIAccess != contract.APIAccessHome:
		return 0, nil
	case secret == nil:
		if pair, running := r.link.Pair(key.namespace, key.name); running && mounts(pair.Host.Decode(), secretName(key.uid)) {
			return 0, create(ctx, r.caches.vouchers[key.namespace], cached.Decode(), pair.Host.Namespace)
		}
		return 0, nil
	}
	home := cached.Decode()
	if wait := time.Until(due(secret.ObjectMeta, home)); wait > 0 {
		return wait, nil
	}
	if !r.link.Home.Up() || !r.link.Host.Up() {
		// Errors would build a backoff, and keep a pod's expired token past the end of a cut.
		return 2 * time.Second, nil
	}
	return 0, r.replace(ctx, home, secret)
}

func mounts(pod *corev1.Pod, secret string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.Projected != nil && slices.ContainsFunc(volume.Projected.Sources, func(source corev1.VolumeProjection) bool {
			return source.Secret != nil && source.Secret.Name == secret
		})
	})
}

func (r *rotation) replace(ctx context.Context, home *corev1.Pod, old *metav1.PartialObjectMetadata) error {
	secret, err := issue(ctx, r.caches.vouchers[home.Namespace], home, old.Namespace)
	if secret == nil {
		return err
	}
	secret.ResourceVersion = old.ResourceVersion
	host := r.link.Host.Client.CoreV1()
	if _, err := host.Secrets(secret.Namespace).Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
		return err
	}
	pair, running := r.link.Pair(home.Namespace, home.Name)
	if !running {
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%q}}}`, pair.Host.UID, IssuedAnnotation, secret.Annotations[IssuedAnnotation])
	_, err = host.Pods(pair.Host.Namespace).Patch(ctx, pair.Host.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return client.IgnoreNotFound(err)
}

// remove deletes a Secret once home has confirmed that its pod has ended.
func (r *rotation) remove(ctx context.Context, key podKey, secret *metav1.PartialObjectMetadata) (time.Duration, error) {
	live, err := r.link.Home.Client.CoreV1().Pods(key.namespace).Get(ctx, key.name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return 0, err
	}
	if err == nil && live.UID == key.uid && !cluster.Finished(live) {
		return time.Second, nil // The cache is behind.
	}
	return 0, client.IgnoreNotFound(r.link.Host.Client.CoreV1().Secrets(secret.Namespace).Delete(ctx, secret.Name,
		metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &secret.UID}}))
}
