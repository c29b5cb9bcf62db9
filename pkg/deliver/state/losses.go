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

// Losses notes the chunks that are deleted or altered, so that the holder can
// write them again while it still has them. It is a store for cluster.Follow.
type Losses struct {
	noticed func()
	mu      sync.Mutex
	names   []string
}

// NewLosses makes a Losses that calls noticed after each.
func NewLosses(noticed func()) *Losses { return &Losses{noticed: noticed} }

// Follow watches until ctx ends.
func (l *Losses) Follow(ctx context.Context, client *kube.Client) {
	chunks := kube.Selection{Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: contract.Namespace, Labels: chunkLabel}
	client.Follow(ctx, chunks, l, func(error) {})
}

// Take returns the losses since it was last called.
func (l *Losses) Take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	names := l.names
	l.names = nil
	return names
}

// Delete is for Follow.
func (l *Losses) Delete(item any) error {
	l.mu.Lock()
	l.names = append(l.names, item.(*unstructured.Unstructured).GetLabels()[chunkLabel])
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
