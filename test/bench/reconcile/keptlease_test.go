package reconcile_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"
)

// keptLease stands in for an API server's handling of one Lease. 2,000 clusters renew theirs
// 670 times a second, which is more than one API server takes on two cores.
type keptLease struct {
	mu      sync.Mutex
	stored  *coordinationv1.Lease
	version int
	// renewed is when the holder last wrote, and gap the longest time between two of its writes.
	renewed time.Time
	gap     time.Duration
}

// leaseFields is what an API server adds, and a holder then sends back with each renewal.
const leaseFields = `{"f:spec":{"f:acquireTime":{},"f:holderIdentity":{},"f:leaseDurationSeconds":{},"f:leaseTransitions":{},"f:renewTime":{}}}`

func (l *keptLease) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	codec, sent := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), &coordinationv1.Lease{}
	if r.Method != http.MethodGet {
		body, _ := io.ReadAll(r.Body) // One that was cut short does not decode.
		if err := runtime.DecodeInto(codec, body, sent); err != nil {
			http.Error(w, fmt.Sprint("this stand-in takes a Lease as protobuf: ", err), http.StatusBadRequest)
			return
		}
	}
	stored, code := l.do(r.Method, sent, r.URL.Query().Has("dryRun"))
	if stored == nil {
		w.WriteHeader(code)
		return
	}
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
	_ = codec.Encode(stored, w) // The client has gone.
}

func (l *keptLease) do(method string, sent *coordinationv1.Lease, dryRun bool) (*coordinationv1.Lease, int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case method != http.MethodPost && l.stored == nil:
		return nil, http.StatusNotFound
	case method == http.MethodGet:
		return l.stored.DeepCopy(), http.StatusOK
	case l.stored != nil && sent.ResourceVersion != l.stored.ResourceVersion:
		return nil, http.StatusConflict
	case dryRun:
		return sent, http.StatusOK
	case l.stored == nil:
		sent.UID, sent.CreationTimestamp = uuid.NewUUID(), metav1.Now()
	case ptr.Equal(sent.Spec.HolderIdentity, l.stored.Spec.HolderIdentity):
		l.gap = max(l.gap, time.Since(l.renewed))
	}
	l.version++
	sent.ResourceVersion = strconv.Itoa(l.version)
	sent.SetGroupVersionKind(coordinationv1.SchemeGroupVersion.WithKind("Lease"))
	sent.ManagedFields = []metav1.ManagedFieldsEntry{{
		Manager: "exclave", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: sent.APIVersion, Time: new(metav1.Now()),
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(leaseFields),
	}}
	l.stored, l.renewed = sent, time.Now()
	return sent.DeepCopy(), http.StatusOK
}

func (l *keptLease) longestGap() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.gap
}
