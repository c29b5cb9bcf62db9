package state

import (
	"context"
	"encoding/base64"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// Loss is a chunk that was deleted or altered, and the resource version at which it was.
type Loss struct{ chunk, resourceVersion string }

// Losses notes the chunks that are deleted or altered, so that the holder can
// write them again while it still has them. It is a store for cluster.Follow.
type Losses struct {
	noticed func()
	mu      sync.Mutex
	losses  []Loss
}

// NewLosses makes a Losses that calls noticed after each.
func NewLosses(noticed func()) *Losses { return &Losses{noticed: noticed} }

// Follow watches until ctx ends.
func (l *Losses) Follow(ctx context.Context, client *kube.Client) {
	chunks := kube.Selection{Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: contract.Namespace, Labels: chunkLabel}
	client.Follow(ctx, chunks, l, func(error) {})
}

// Take returns the losses since it was last called.
func (l *Losses) Take() []Loss {
	l.mu.Lock()
	defer l.mu.Unlock()
	losses := l.losses
	l.losses = nil
	return losses
}

// Delete is for Follow.
func (l *Losses) Delete(item any) error {
	secret := item.(*unstructured.Unstructured)
	l.mu.Lock()
	l.losses = append(l.losses, Loss{secret.GetLabels()[chunkLabel], secret.GetResourceVersion()})
	l.mu.Unlock()
	l.noticed()
	return nil
}

// Update is for Follow.
func (l *Losses) Update(item any) error {
	secret := item.(*unstructured.Unstructured)
	encoded, _, _ := unstructured.NestedString(secret.Object, "data", chunkKey)
	packed, _ := base64.StdEncoding.DecodeString(encoded)
	if text, _ := inflate(packed); chunk(text).name() != secret.GetLabels()[chunkLabel] {
		return l.Delete(item)
	}
	return nil
}

// Add is for Follow.
func (*Losses) Add(any) error { return nil }

// Replace is for Follow.
func (*Losses) Replace([]any, string) error { return nil }

// Resync is for Follow.
func (*Losses) Resync() error { return nil }
