package lease

import (
	"context"
	"encoding/json"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/exclave-dev/exclave/pkg/kube"
)

const (
	fallbackName = Name + "-fallback"
	// specAnnotation holds what would be the Lease's spec.
	specAnnotation = "exclave.dev/lease"
)

// fallbackLock is an election's lock on a record that admission cannot refuse. It exists only while it is held.
type fallbackLock struct {
	bindings admissionclient.ValidatingAdmissionPolicyBindingInterface
	identity string
	// version is that of the record when it was last read or written.
	version string
}

func newFallbackLock(client kubernetes.Interface, identity string) *fallbackLock {
	return &fallbackLock{bindings: client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings(), identity: identity}
}

func (l *fallbackLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	stored, err := l.bindings.Get(ctx, fallbackName, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	l.version = stored.ResourceVersion
	raw := []byte(stored.Annotations[specAnnotation])
	var spec coordinationv1.LeaseSpec
	_ = json.Unmarshal(raw, &spec) // A lock that cannot be read has no holder.
	return resourcelock.LeaseSpecToLeaderElectionRecord(&spec), raw, nil
}

func (l *fallbackLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	stored, err := l.bindings.Create(ctx, kube.ExemptRecord(fallbackName, annotationsOf(record)), metav1.CreateOptions{})
	if err == nil {
		l.version = stored.ResourceVersion
	}
	return err
}

func (l *fallbackLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if record.HolderIdentity == "" {
		return l.remove(ctx)
	}
	next := kube.ExemptRecord(fallbackName, annotationsOf(record))
	next.ResourceVersion = l.version
	stored, err := l.bindings.Update(ctx, next, metav1.UpdateOptions{})
	if err == nil {
		l.version = stored.ResourceVersion
	}
	return err
}

func (l *fallbackLock) remove(ctx context.Context) error {
	err := l.bindings.Delete(ctx, fallbackName, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &l.version}})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (l *fallbackLock) Identity() string { return l.identity }

func (*fallbackLock) Describe() string { return fallbackName }

func (*fallbackLock) RecordEvent(string) {}

func annotationsOf(record resourcelock.LeaderElectionRecord) map[string]string {
	spec, _ := json.Marshal(resourcelock.LeaderElectionRecordToLeaseSpec(&record)) // A spec always encodes.
	return map[string]string{specAnnotation: string(spec)}
}
