package pods

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// namespaceReader reads a cluster's Namespaces, which a link may get by name but not watch.
type namespaceReader struct {
	cluster *kube.Connection

	mu   sync.Mutex
	read map[string]readNamespace
}

type readNamespace struct {
	meta *metav1.ObjectMeta
	at   time.Time
}

// get returns nil for a namespace that is going, or that the link may not read yet.
func (r *namespaceReader) get(ctx context.Context, name string) (*metav1.ObjectMeta, error) {
	// An answer serves a burst of pods. It must not outlive the namespace, whose deletion takes
	// at least five seconds: a pod whose owner had an earlier UID would be garbage-collected.
	const maxAge = 2 * time.Second
	r.mu.Lock()
	defer r.mu.Unlock()
	if last, ok := r.read[name]; ok && time.Since(last.at) < maxAge {
		return last.meta, nil
	}
	answer := readNamespace{at: time.Now()}
	namespace, err := r.cluster.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if err == nil && namespace.DeletionTimestamp == nil {
		answer.meta = &namespace.ObjectMeta
	}
	if r.read == nil {
		r.read = map[string]readNamespace{}
	}
	r.read[name] = answer
	return answer.meta, nil
}
