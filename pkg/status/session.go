package status

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/lease"
)

const (
	// readTimeout is how long a cluster may take over its state.
	readTimeout = 10 * time.Second
	// A cut is silent, so a cluster that says nothing for quietFor is asked, and has probeTimeout to answer.
	// A reconciler renews its Lease more often than that, so a cluster at rest costs no request.
	quietFor     = 4 * time.Second
	probeTimeout = 4 * time.Second
	// pollInterval is the pace for a user who may get the state, and not list it.
	pollInterval = time.Second
)

// session follows a cluster over one connection. Its watches only say when to read again.
type session struct {
	follower *follower
	client   *kube.Client
	// lifetime ends with the session, and with it whatever else uses the client.
	lifetime context.Context
	end      context.CancelFunc
	wake     chan struct{}
	heard    atomic.Int64

	// The rest is run's alone.
	head, lease, fallback *kube.Tracker[string]
	// read is the versions at the last read.
	read versions
}

// versions changes whenever the cluster's state is worth reading again.
type versions struct {
	head, lease, fallback string
	// unwatched is true if some tracker cannot tell, and failing if that is not for want of a right.
	unwatched, failing bool
}

func newSession(ctx context.Context, f *follower, client *kube.Client) *session {
	s := &session{follower: f, client: client, wake: make(chan struct{}, 1)}
	s.lifetime, s.end = context.WithCancel(ctx)
	s.hear()
	version := (*unstructured.Unstructured).GetResourceVersion
	s.head = s.track(corev1.SchemeGroupVersion.WithResource("configmaps"), contract.Namespace, contract.StateName, version)
	s.fallback = s.track(admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicybindings"), "", state.FallbackName, version)
	s.lease = s.track(coordinationv1.SchemeGroupVersion.WithResource("leases"), contract.Namespace, lease.Name, func(held *unstructured.Unstructured) string {
		holder, _, _ := unstructured.NestedString(held.Object, "spec", "holderIdentity")
		return fmt.Sprint(holder, held.GetAnnotations())
	})
	return s
}

func (s *session) track(resource schema.GroupVersionResource, namespace, name string, version func(*unstructured.Unstructured) string) *kube.Tracker[string] {
	return &kube.Tracker[string]{
		Selection: kube.Selection{Resource: resource, Namespace: namespace, Fields: "metadata.name=" + name},
		Keep:      func(object *unstructured.Unstructured) (string, bool) { s.hear(); return version(object), true },
		Changed:   func() { signal(s.wake) },
	}
}

func (s *session) hear()                { s.heard.Store(time.Now().UnixNano()) }
func (s *session) lastHeard() time.Time { return time.Unix(0, s.heard.Load()) }

// run returns why the cluster can no longer be read.
func (s *session) run() error {
	var watching sync.WaitGroup
	defer watching.Wait()
	defer s.end()
	// Nothing is watched in a cluster that does not answer, or that is another's.
	if err := s.refresh(); err != nil {
		return err
	}
	for _, tracker := range []*kube.Tracker[string]{s.head, s.lease, s.fallback} {
		watching.Go(func() { tracker.Run(s.lifetime, s.client) })
	}
	if s.follower.isHome {
		watching.Go(func() { s.follower.followHome(s) })
	}
	for {
		if err := s.awaitChange(); err != nil {
			return err
		}
		if err := s.refresh(); err != nil {
			return err
		}
		kube.Pause(s.lifetime, gatherFor)
	}
}

// awaitChange returns once the state should be read again, or the cluster has stopped answering.
func (s *session) awaitChange() error {
	for {
		now := s.versions()
		switch {
		case now != s.read:
			s.read = now
			return nil
		case now.unwatched:
			kube.Pause(s.lifetime, pollInterval)
			return nil
		}
		select {
		case <-s.lifetime.Done():
			return s.lifetime.Err()
		case <-s.wake:
		case <-time.After(time.Until(s.lastHeard().Add(quietFor))):
			if err := s.within(probeTimeout, s.readHolder); err != nil {
				return err
			}
		}
	}
}

func (s *session) versions() (v versions) {
	for _, watched := range []struct {
		tracker *kube.Tracker[string]
		version *string
	}{{s.head, &v.head}, {s.lease, &v.lease}, {s.fallback, &v.fallback}} {
		now := watched.tracker.Now()
		if !now.Answered {
			return s.read
		}
		for _, version := range now.Items {
			*watched.version = version
		}
		v.failing = v.failing || now.Err != nil && !apierrors.IsForbidden(now.Err) && !apierrors.IsNotFound(now.Err)
		v.unwatched = v.unwatched || now.Err != nil && watched.tracker == s.head
	}
	return v
}

func (s *session) within(timeout time.Duration, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(s.lifetime, timeout)
	defer cancel()
	began := time.Now()
	if err := request(ctx); err != nil {
		return reconcile.ReadFailure(ctx, s.client, began, err)
	}
	s.hear()
	return nil
}

func (s *session) readHolder(ctx context.Context) error {
	holder, err := lease.Holder(ctx, s.client)
	missing := ""
	if apierrors.IsForbidden(err) {
		holder, missing, err = "unknown", "To see which reconciler serves it, you need the right to get Leases in "+contract.Namespace+".", nil
	}
	if known := s.follower.newsFrom(s.follower.Name).reading; err == nil && (known.holder != holder || known.missing != missing) {
		s.follower.tell(s.follower.Name, func(n *news) { n.reading.holder, n.reading.missing = holder, missing })
	}
	return err
}

func (s *session) refresh() error {
	var stored *corev1.ConfigMap
	var record state.Record
	err := s.within(readTimeout, func(ctx context.Context) (err error) {
		if stored, err = state.GetHead(ctx, s.client); err != nil {
			return err
		}
		if record, err = state.WithFallback(ctx, s.client, state.BriefRecordOf(stored)); err != nil {
			return err
		}
		return s.readHolder(ctx)
	})
	if err != nil {
		return err
	}
	if err := s.follower.reconciler.Admit(s.follower.fleet, s.follower.Address, record); err != nil {
		return err
	}
	s.follower.learn(s, stored, record)
	return nil
}
