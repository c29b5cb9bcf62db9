package placer

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

const (
	// sizeLifetime is how long a size is believed. A group that waits for longer is read again.
	sizeLifetime = 30 * time.Second
	// sizeRetry is the pause after a read that failed.
	sizeRetry = 2 * time.Second
)

// sizeSource is a Job or a PodGroup. It is zero for a pod that has none.
type sizeSource struct {
	resource schema.GroupVersionResource
	name     string
	// group holds the namespace, and for a Job also the label that all its pods must have to be one group.
	group groupKey
	// owner keeps the size of an earlier Job of that name from being used.
	owner types.UID
}

// size is how many pods a source asks for at once, or 0 if it does not say.
type size struct {
	pods    int
	failed  bool
	expires time.Time
}

func podGroupOf(object *corev1.Pod) sizeSource {
	source := sizeSource{name: contract.PodGroupOf(object), group: groupKey{namespace: object.Namespace}}
	source.resource = schema.GroupVersionResource{Group: contract.CoschedulingGroup, Version: "v1alpha1", Resource: "podgroups"}
	if object.Annotations[contract.PodGroupAnnotation] != "" {
		source.resource.Group, source.resource.Version = contract.VolcanoGroup, "v1beta1"
	}
	return source
}

// readSize costs one request for each group, and none for each of its pods.
func readSize(ctx context.Context, home *kube.Client, source sizeSource) (size, error) {
	pods, err := statedPods(ctx, home, source)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return size{failed: true, expires: time.Now().Add(sizeRetry)}, err
	}
	return size{pods: pods, expires: time.Now().Add(sizeLifetime)}, nil
}

func statedPods(ctx context.Context, home *kube.Client, source sizeSource) (int, error) {
	// A pod may name anything, and the client refuses what cannot be a name with an error of its own.
	if len(validation.IsDNS1123Subdomain(source.name)) > 0 {
		return 0, nil
	}
	if source.resource.Group == batchv1.GroupName {
		job, err := home.BatchV1().Jobs(source.group.namespace).Get(ctx, source.name, metav1.GetOptions{})
		if err != nil {
			return 0, err
		}
		return jobSize(job, source.group), nil
	}
	podGroup, err := home.Dynamic.Resource(source.resource).Namespace(source.group.namespace).Get(ctx, source.name, metav1.GetOptions{})
	if err != nil {
		return 0, err
	}
	members, _, _ := unstructured.NestedInt64(podGroup.Object, "spec", "minMember")
	return int(members), nil
}

// jobSize is how many pods a Job runs at once. It is 0 if they are not all of the group, as when that goes by their index.
func jobSize(job *batchv1.Job, group groupKey) int {
	if value, has := job.Spec.Template.Labels[group.label]; !has || value != group.value {
		return 0
	}
	pods := ptr.Deref(job.Spec.Parallelism, 1)
	if job.Spec.Completions != nil {
		pods = min(pods, *job.Spec.Completions-job.Status.Succeeded)
	}
	return int(max(pods, 0))
}
