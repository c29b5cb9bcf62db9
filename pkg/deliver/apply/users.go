package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// awaitUsers keeps a ConfigMap or a Secret while pods use it, or a ReplicaSet that may have to replace one does.
func (p *pruner) awaitUsers(ctx context.Context, batch []*PruneResult) {
	if !batch[0].Is("", "ConfigMap") && !batch[0].Is("", "Secret") || p.dryRun {
		return
	}
	type listing struct {
		users map[object.Ref]string
		err   error
	}
	type scope struct {
		client    *kube.Client
		namespace string
	}
	listings := map[scope]listing{}
	for _, d := range batch {
		if d.Generated || d.live.isToken {
			continue
		}
		in := scope{client: d.app.client, namespace: d.live.name.Namespace}
		found, listed := listings[in]
		if !listed {
			found.users, found.err = p.configUsers(ctx, in.client, in.namespace)
			listings[in] = found
		}
		if d.app.lacksRight(found.err) {
			// The wait only smooths a rollout, so an account needs no right for it.
			continue
		}
		if found.err != nil {
			p.remember(d, Undeletable, found.err.Error())
		} else if user := found.users[object.Ref{Kind: d.Kind, Name: d.Name}]; user != "" {
			p.remember(d, Waiting, user+" still uses it")
		}
	}
}

// configUsers names one user of each ConfigMap and Secret in a namespace, apart from what is on its way out.
func (p *pruner) configUsers(ctx context.Context, client *kube.Client, namespace string) (map[object.Ref]string, error) {
	sets, err := client.AppsV1().ReplicaSets(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list the ReplicaSets that may use it: %w", err)
	}
	pods, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list the pods that may use it: %w", err)
	}
	users, activeSets := map[object.Ref]string{}, map[types.UID]bool{}
	stays := func(user metav1.ObjectMeta) bool {
		return user.DeletionTimestamp == nil && !p.pruning.deleted[user.UID] &&
			!slices.ContainsFunc(user.OwnerReferences, func(o metav1.OwnerReference) bool {
				return p.pruning.deleted[o.UID] || o.APIVersion == "apps/v1" && o.Kind == "ReplicaSet" && !activeSets[o.UID]
			})
	}
	note := func(user string, spec corev1.PodSpec) {
		for _, used := range configUsedBy(spec) {
			users[used] = cmp.Or(users[used], user)
		}
	}
	for _, set := range sets.Items {
		if stays(set.ObjectMeta) && (set.Spec.Replicas == nil || *set.Spec.Replicas > 0) {
			activeSets[set.UID] = true
			note("the ReplicaSet "+set.Name, set.Spec.Template.Spec)
		}
	}
	for _, pod := range pods.Items {
		if stays(pod.ObjectMeta) && isUnfinished(pod) {
			note("the pod "+pod.Name, pod.Spec)
		}
	}
	return users, nil
}

// configUsedBy lists the ConfigMaps and Secrets that a pod needs, by kind and name alone.
func configUsedBy(spec corev1.PodSpec) []object.Ref {
	var used []object.Ref
	configMap := func(name string) { used = append(used, object.Ref{Kind: "ConfigMap", Name: name}) }
	secret := func(name string) { used = append(used, object.Ref{Kind: "Secret", Name: name}) }
	for _, pull := range spec.ImagePullSecrets {
		secret(pull.Name)
	}
	for _, volume := range spec.Volumes {
		switch {
		case volume.ConfigMap != nil:
			configMap(volume.ConfigMap.Name)
		case volume.Secret != nil:
			secret(volume.Secret.SecretName)
		case volume.CSI != nil && volume.CSI.NodePublishSecretRef != nil:
			secret(volume.CSI.NodePublishSecretRef.Name)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.ConfigMap != nil {
					configMap(source.ConfigMap.Name)
				}
				if source.Secret != nil {
					secret(source.Secret.Name)
				}
			}
		}
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, source := range container.EnvFrom {
			if source.ConfigMapRef != nil {
				configMap(source.ConfigMapRef.Name)
			}
			if source.SecretRef != nil {
				secret(source.SecretRef.Name)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				configMap(from.ConfigMapKeyRef.Name)
			} else if from != nil && from.SecretKeyRef != nil {
				secret(from.SecretKeyRef.Name)
			}
		}
	}
	return used
}
