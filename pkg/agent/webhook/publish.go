package webhook

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/steering"
)

// publishAll keeps the bundle in every home, until ctx ends. The replicas of an
// External agent would each write their own address too, so only their leader does it.
func (s *server) publishAll(ctx context.Context, homes map[string]*contract.Steering, bundle []byte) {
	all := func(ctx context.Context) {
		var each sync.WaitGroup
		for _, home := range homes {
			each.Go(func() { s.publish(ctx, home, bundle) })
		}
		each.Wait()
	}
	if s.External {
		s.whileLeading(ctx, all)
	} else {
		all(ctx)
	}
}

// whileLeading calls run each time that this replica becomes the leader, until ctx ends.
func (s *server) whileLeading(ctx context.Context, run func(context.Context)) {
	for ctx.Err() == nil {
		var leading task
		leads, changed := s.Leading()
		if leads {
			leading.restart(ctx, run)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
		leading.stop()
	}
}

// homeClient waits for the client that writes a home's webhooks. It is nil once ctx has ended.
func (s *server) homeClient(ctx context.Context, home *contract.Steering) (client kubernetes.Interface) {
	if home.Link == "" {
		return s.Local
	}
	_ = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(context.Context) (bool, error) {
		client = s.Home(home.Link)
		return client != nil, nil
	})
	return client
}

// publish keeps the bundle in a home's webhook configuration.
func (s *server) publish(ctx context.Context, home *contract.Steering, bundle []byte) {
	var client kubernetes.Interface
	open := func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
		if client = s.homeClient(ctx, home); client == nil {
			return nil, errors.New("its link is not being served")
		}
		return client.AdmissionregistrationV1().MutatingWebhookConfigurations().Watch(ctx, opts)
	}
	s.follow(ctx, "publishing the webhook's CA to "+home.Home, home.ConfigurationName(), open, func(ctx context.Context, object runtime.Object) error {
		live := object.(*admissionv1.MutatingWebhookConfiguration)
		want := live.DeepCopy()
		if home.External {
			_, port, _ := net.SplitHostPort(s.Listener.Addr().String())
			want.Webhooks = steering.Webhooks(home, admissionv1.WebhookClientConfig{URL: new(steering.URL(s.Address, port, home.Home))})
		}
		for i := range want.Webhooks {
			want.Webhooks[i].ClientConfig.CABundle = bundle
		}
		if equality.Semantic.DeepEqual(want, live) {
			return nil
		}
		_, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().Update(ctx, want, metav1.UpdateOptions{FieldManager: contract.AgentName})
		// Another writer that wants something else must not turn this into a race.
		kube.Pause(ctx, time.Second)
		return err
	})
}
