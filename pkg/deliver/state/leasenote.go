package state

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/lease"
)

// noteTimeout does not wait for a webhook that hangs.
const noteTimeout = 2 * time.Second

// While the ConfigMap is refused, the Lease says so, for a reader who has no right to the
// fallback record. The note begins with the ConfigMap's version, and counts until that moves on.

// noteOnLease sets the note, or removes it if message is empty. It is best effort: the Lease may be refused too.
func (s *Store) noteOnLease(ctx context.Context, message string) {
	if message == s.fallback.noted {
		return
	}
	s.fallback.noted = message
	note := []byte("null")
	if message != "" {
		note, _ = json.Marshal(s.resourceVersion + " " + message) // A string always encodes.
	}
	ctx, cancel := context.WithTimeout(ctx, noteTimeout)
	defer cancel()
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, refusalAnnotation, note)
	_, _ = s.client.CoordinationV1().Leases(contract.Namespace).Patch(ctx, lease.Name, types.MergePatchType, patch, metav1.PatchOptions{})
}

func withLeaseNote(ctx context.Context, client *kube.Client, record Record) Record {
	held, err := client.CoordinationV1().Leases(contract.Namespace).Get(ctx, lease.Name, metav1.GetOptions{})
	if err != nil {
		return record
	}
	if message, current := strings.CutPrefix(held.Annotations[refusalAnnotation], record.ResourceVersion+" "); current {
		record.Status = Status{Reason: Refused, Message: message}
	}
	return record
}
