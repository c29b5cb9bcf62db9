package cluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/ephemeral"

	"github.com/exclave-dev/exclave/pkg/agent/report"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// HomeUIDAnnotation on a host pod holds the UID of the home pod that it runs.
const HomeUIDAnnotation = contract.HomeUIDAnnotation

// The indexes of the pod caches.
const (
	// ByNode finds home pods by their node, which is "" for unbound ones.
	ByNode = "node"
	// ByClaim finds home pods by the NAMESPACE/NAME of a claim that they use.
	ByClaim = "claim"
	// ByLink finds host pods by their link's ID.
	ByLink = "link"
)

// Pod is a cached pod. It stays encoded, which takes a fifth of the memory.
type Pod struct {
	// ObjectMeta holds only the names, the UID and the version.
	metav1.ObjectMeta
	NodeName string
	Finished bool
	// Claims names the PersistentVolumeClaims of a home pod that has not finished.
	Claims []string
	// PlacedBy, SentTo and Gated are set on a home pod that awaits the placer, from its labels and its gates.
	PlacedBy, SentTo string
	Gated            bool
	// Report describes a home pod that has not finished, so that counting pods decodes none.
	Report *report.Pod

	// Link, HomeNamespace and HomeUID are set in a host, on the pods that links made.
	Link          string
	HomeNamespace string
	HomeUID       types.UID

	encoded []byte
}

// Decode returns a copy of the whole pod, which the caller may change. It returns
// nil for a nil Pod, and only the names of a host's pod that no link made.
func (p *Pod) Decode() *corev1.Pod {
	if p == nil {
		return nil
	}
	pod := &corev1.Pod{ObjectMeta: p.ObjectMeta}
	if err := pod.Unmarshal(p.encoded); err != nil {
		panic(fmt.Sprintf("decoding what was encoded from pod %s/%s: %v", p.Namespace, p.Name, err))
	}
	return pod
}

// AwaitsPlacer is true of an unbound home pod that admission has handed to the placer.
func (p *Pod) AwaitsPlacer() bool { return p.PlacedBy != "" }

// GetObjectKind makes a Pod a runtime.Object.
func (*Pod) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject returns the same Pod, since none is ever changed.
func (p *Pod) DeepCopyObject() runtime.Object { return p }

// Finished reports whether a pod has ended for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Holds reports whether one of a pod's conditions is True.
func Holds(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
}

// ClaimName is empty for a volume that has no claim.
func ClaimName(pod *corev1.Pod, volume *corev1.Volume) string {
	switch {
	case volume.Ephemeral != nil:
		return ephemeral.VolumeClaimName(pod, volume)
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	}
	return ""
}

// HomePods is the source of one namespace's pods in a home.
func HomePods(namespace string) Source {
	return pods("home pods", namespace, slimHomePod, cache.Indexers{
		ByNode: podIndex(func(pod *Pod) []string { return []string{pod.NodeName} }),
		ByClaim: podIndex(func(pod *Pod) (keys []string) {
			for _, claim := range pod.Claims {
				keys = append(keys, cache.NewObjectName(pod.Namespace, claim).String())
			}
			return keys
		}),
	})
}

// HostPods is the source of one namespace's pods in a host.
func HostPods(namespace string) Source {
	return pods("host pods", namespace, slimHostPod, cache.Indexers{ByLink: podIndex(func(pod *Pod) []string {
		if pod.Link == "" {
			return nil
		}
		return []string{pod.Link}
	})})
}

func podIndex(values func(*Pod) []string) cache.IndexFunc {
	return func(object any) ([]string, error) { return values(object.(*Pod)), nil }
}

func pods(name, namespace string, slim func(*corev1.Pod) (*Pod, error), indexes cache.Indexers) Source {
	return Source{
		Name:             name + " " + namespace,
		EmptyIfForbidden: true,
		Example:          &corev1.Pod{},
		List: func(ctx context.Context, c *kube.Connection, options metav1.ListOptions) (runtime.Object, error) {
			return c.Client.CoreV1().Pods(namespace).List(ctx, options)
		},
		Watch: func(ctx context.Context, c *kube.Connection, options metav1.ListOptions) (watch.Interface, error) {
			return c.Client.CoreV1().Pods(namespace).Watch(ctx, options)
		},
		Slim:    func(object any) (any, error) { return slim(object.(*corev1.Pod)) },
		Indexes: indexes,
	}
}

// slimHomePod returns what is cached of a home pod.
func slimHomePod(pod *corev1.Pod) (*Pod, error) {
	slim := summary(pod)
	if !slim.Finished {
		slim.Report = new(report.PodOf(pod))
	}
	if slim.NodeName == "" && !slim.Finished && pod.DeletionTimestamp == nil {
		slim.PlacedBy, slim.SentTo, slim.Gated = pod.Labels[contract.PlacedByLabel], pod.Labels[contract.SentToLabel], contract.Gated(pod)
	}
	for i := range pod.Spec.Volumes {
		if claim := ClaimName(pod, &pod.Spec.Volumes[i]); claim != "" && !slim.Finished {
			slim.Claims = append(slim.Claims, claim)
		}
	}
	return slim, slim.encode(pod)
}

// slimHostPod returns what is cached of a host pod.
func slimHostPod(pod *corev1.Pod) (*Pod, error) {
	slim := summary(pod)
	slim.HomeUID = types.UID(pod.Annotations[HomeUIDAnnotation])
	if slim.HomeUID == "" {
		return slim, nil
	}
	slim.Link, slim.HomeNamespace = pod.Labels[contract.LinkLabel], pod.Labels[contract.NamespaceLabel]
	return slim, slim.encode(pod)
}

func summary(pod *corev1.Pod) *Pod {
	return &Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion},
		NodeName:   pod.Spec.NodeName,
		Finished:   Finished(pod),
	}
}

func (p *Pod) encode(pod *corev1.Pod) (err error) {
	pod.ManagedFields = nil
	p.encoded, err = pod.Marshal()
	return err
}
