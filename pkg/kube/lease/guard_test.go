package lease

import (
	"context"
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/exclave-dev/exclave/test/must"
)

// storedLock is a stand-in for a Lease, which keeps times to the microsecond.
type storedLock struct {
	resourcelock.Interface
	record resourcelock.LeaderElectionRecord
}

func (l *storedLock) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return new(l.record), nil, nil
}

func (l *storedLock) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	l.record = record
	l.record.RenewTime.Time = record.RenewTime.Truncate(time.Microsecond)
	return nil
}

func TestALeaseThatIsRestoredIsLost(t *testing.T) {
	lock := &storedLock{}
	g := &guard{Interface: lock, options: Options{Identity: "me", Duration: time.Minute}, end: func(error) {}}
	renew := func(at time.Time) {
		must.Succeed(t, g.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "me", RenewTime: metav1.NewTime(at)}))
	}
	read := func() error {
		_, _, err := g.Get(t.Context())
		return errors.Join(err, g.allowed())
	}
	renew(time.Unix(100, 999))
	snapshot := lock.record
	renew(time.Unix(103, 999))
	must.Succeed(t, read())

	lock.record = snapshot
	if err := read(); !errors.Is(err, ErrLost) {
		t.Errorf("after a restore, its holder is told: %v", err)
	}
}
