// Package lease says who reconciles a cluster, and which replica of an agent leads.
// It runs client-go's leader election, and adds what the election leaves out: a
// check before each write, so that a holder that was frozen writes nothing when it wakes.
package lease

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Name names the reconcilers' Lease, in contract.Namespace.
const Name = "exclave-reconciler"

var (
	// ErrLost ends the work of a holder whose Lease has lapsed or been taken.
	ErrLost = errors.New("the Lease was lost")
	// ErrHeld refuses a cluster whose Lease somebody else is renewing.
	ErrHeld = errors.New("another process is reconciling it")
)

// Options configure Hold.
type Options struct {
	// Name is the Lease's; by default, the reconcilers'.
	Name     string
	Identity string
	// Duration is how long others wait for a holder that has stopped renewing.
	Duration time.Duration
	// Impatient gives up with ErrHeld on seeing the Lease renewed by another.
	Impatient bool
	// Standby, if set, is told who holds the Lease each time that it is found taken.
	Standby func(holder string)
}

// NewIdentity names this process.
func NewIdentity() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s_%d_%s", host, os.Getpid(), strings.ToLower(rand.Text()[:4]))
}

// Hold waits for the Lease, runs work while it is held, and then releases it.
// work must call allowed before each write.
func Hold(ctx context.Context, client kubernetes.Interface, options Options, work func(ctx context.Context, allowed func() error) error) error {
	return (&guard{Interface: leaseLock(client, options), options: options}).hold(ctx, work)
}

func leaseLock(client kubernetes.Interface, options Options) resourcelock.Interface {
	return &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: contract.Namespace, Name: cmp.Or(options.Name, Name)},
		Client:     client.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: options.Identity},
	}
}

func (g *guard) hold(ctx context.Context, work func(ctx context.Context, allowed func() error) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	g.end, g.answered = end, time.Now()
	options := g.options
	won := make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:            g,
		LeaseDuration:   options.Duration,
		RenewDeadline:   options.Duration * 2 / 3,
		RetryPeriod:     options.Duration / 5,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(won) },
			OnStoppedLeading: func() { end(ErrLost) },
		},
	})
	if err != nil {
		return err
	}
	// The election outlives ctx, so that the Lease is released only after the work has stopped.
	election, resign := context.WithCancel(logr.NewContext(context.WithoutCancel(ctx), logr.Discard()))
	var running sync.WaitGroup
	running.Go(func() { elector.Run(election) })
	defer running.Wait()
	defer resign()

	select {
	case <-won:
		if err := work(ctx, g.allowed); ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Holder names who holds the Lease or the fallback lock now, by this machine's clock, or nobody.
func Holder(ctx context.Context, client kubernetes.Interface) (string, error) {
	holder, err := holderOf(ctx, leaseLock(client, Options{}))
	if holder == "" && err == nil {
		// A reader may have no right to the fallback lock.
		holder, _ = holderOf(ctx, newFallbackLock(client, ""))
	}
	return holder, err
}

func holderOf(ctx context.Context, lock resourcelock.Interface) (string, error) {
	record, _, err := lock.Get(ctx)
	if apierrors.IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	if time.Since(record.RenewTime.Time) > time.Duration(record.LeaseDurationSeconds)*time.Second {
		return "", nil
	}
	return record.HolderIdentity, nil
}
