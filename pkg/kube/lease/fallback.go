package lease

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

var (
	// errSlow ends an election whose reads are answered while its writes time out.
	errSlow = errors.New("writes to the Lease time out")
	// errAdmitted ends the use of the fallback lock.
	errAdmitted = errors.New("the Lease can be written again")
)

// HoldOrFallBack is Hold for a reconciler, which a commit of its own can lock out.
// While admission refuses the Lease, and if mayFallBack agrees, the reconcilers
// compete for a lock that admission does not see, and work is told the refusal.
// work starts again at each change of lock.
func HoldOrFallBack(ctx context.Context, client kubernetes.Interface, options Options, mayFallBack func() bool,
	work func(ctx context.Context, allowed func() error, refusal error) error,
) error {
	f := fallback{client: client, options: options}
	for {
		lock := &guard{Interface: leaseLock(client, options), options: options, endsOnRefusal: true}
		err := lock.hold(ctx, func(ctx context.Context, allowed func() error) error {
			if err := f.awaitRelease(ctx); err != nil {
				return err
			}
			return work(ctx, allowed, nil)
		})
		refusal := lock.refusal
		if errors.Is(err, errSlow) {
			if refusal = f.explainSlowness(ctx); refusal == nil {
				return err
			}
			err = refusal
		}
		if refusal == nil || ctx.Err() != nil || !mayFallBack() {
			return err
		}
		err = f.hold(ctx, func(ctx context.Context, allowed func() error) error { return work(ctx, allowed, refusal) })
		if apierrors.IsForbidden(err) {
			return fmt.Errorf("%w; %w", refusal, err)
		}
		if !errors.Is(err, errAdmitted) {
			return err
		}
	}
}

// fallback keeps the holders of the two locks apart. The election writes the Lease
// only when nobody else holds it, so a refusal shows that it is free. Whoever
// takes the Lease after that waits for the fallback lock to be given up.
type fallback struct {
	client  kubernetes.Interface
	options Options
}

// hold runs work under the fallback lock, until the Lease can be used again.
func (f fallback) hold(ctx context.Context, work func(context.Context, func() error) error) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	watching.Go(func() {
		f.awaitAdmission(ctx)
		end(errAdmitted)
	})
	return (&guard{Interface: newFallbackLock(f.client, f.options.Identity), options: f.options}).hold(ctx, func(ctx context.Context, allowed func() error) error {
		// Whoever took the Lease since the refusal may have looked for this lock before it was there.
		lease, err := f.client.CoordinationV1().Leases(contract.Namespace).Get(ctx, Name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("read the Lease: %w", err)
		}
		if err == nil && heldByAnother(lease.Spec, f.options.Identity, time.Now()) {
			return errAdmitted
		}
		return work(ctx, allowed)
	})
}

func heldByAnother(lease coordinationv1.LeaseSpec, identity string, now time.Time) bool {
	holder := ptr.Deref(lease.HolderIdentity, "")
	return holder != "" && holder != identity && lease.RenewTime != nil &&
		now.Before(lease.RenewTime.Add(time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0))*time.Second))
}

// awaitAdmission returns once the Lease can be written, or another process has written it.
func (f fallback) awaitAdmission(ctx context.Context) {
	last := ""
	for f.wait(ctx) == nil {
		attempt, cancel := context.WithTimeout(ctx, f.options.Duration/2)
		version, err := f.tryLease(attempt)
		cancel()
		if err == nil || kube.NamespaceMissing(err) || version != "" && last != "" && version != last {
			return
		}
		if version != "" {
			last = version
		}
	}
}

// explainSlowness waits as long as a webhook may take, to learn whether one is at fault.
func (f fallback) explainSlowness(ctx context.Context) error {
	began := time.Now()
	_, err := f.tryLease(ctx)
	switch {
	case kube.RefusedByAdmission(err):
		return fmt.Errorf("keep the Lease: %w", err)
	case err == nil && time.Since(began) > f.options.Duration/2:
		return fmt.Errorf("keep the Lease: a write takes over %s, as when a webhook does not answer", f.options.Duration/2)
	}
	return nil
}

// tryLease takes the Lease in a dry run. It returns the version that it found, if any.
func (f fallback) tryLease(ctx context.Context) (version string, err error) {
	leases, dryRun := f.client.CoordinationV1().Leases(contract.Namespace), []string{metav1.DryRunAll}
	lease, err := leases.Get(ctx, Name, metav1.GetOptions{})
	spec := coordinationv1.LeaseSpec{
		HolderIdentity: &f.options.Identity, LeaseDurationSeconds: new(int32(f.options.Duration / time.Second)), RenewTime: new(metav1.NowMicro()),
	}
	switch {
	case apierrors.IsNotFound(err):
		_, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: Name}, Spec: spec}, metav1.CreateOptions{DryRun: dryRun})
		return "", err
	case err != nil:
		return "", err
	}
	lease.Spec = spec
	_, err = leases.Update(ctx, lease, metav1.UpdateOptions{DryRun: dryRun})
	return lease.ResourceVersion, err
}

// awaitRelease returns once nobody holds the fallback lock, and removes one that has lapsed.
func (f fallback) awaitRelease(ctx context.Context) error {
	lock := newFallbackLock(f.client, f.options.Identity)
	version, since := "", time.Now()
	for {
		record, _, err := lock.Get(ctx)
		switch {
		case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
			return nil
		case err != nil:
			return fmt.Errorf("read the fallback lock: %w", err)
		case lock.version != version:
			version, since = lock.version, time.Now()
		}
		if record.HolderIdentity == f.options.Identity || time.Since(since) > time.Duration(record.LeaseDurationSeconds)*time.Second {
			return lock.remove(ctx)
		}
		if err := f.wait(ctx); err != nil {
			return err
		}
	}
}

func (f fallback) wait(ctx context.Context) error {
	kube.Pause(ctx, f.options.Duration/5)
	return context.Cause(ctx)
}
