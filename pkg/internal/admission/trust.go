package admission

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// keepTrusted keeps the shared CAs fresh, this replica's certificate signed by
// one of them, and all of them in each home's bundle. Replicas need no leader
// for it: they want the same, and a write over a stale read fails.
func (s *server) keepTrusted(ctx context.Context, homes map[string]*contract.Steering) {
	if len(homes) == 0 || s.External {
		s.Ready()
	}
	names := []string{contract.AgentName + "." + contract.Namespace + ".svc", s.Address}
	for _, home := range homes {
		// A home may have several External agents, and only one serves its webhook.
		if s.External && s.homeClient(ctx, home) == nil {
			return
		}
		names = append(names, home.Address)
	}
	if len(homes) == 0 {
		return
	}

	var published []byte
	var publishing task
	defer publishing.stop()
	secrets := s.Local.CoreV1().Secrets(contract.Namespace)
	s.follow(ctx, "keeping the webhook's certificate", contract.WebhookName, secrets.Watch, func(call context.Context, object runtime.Object) error {
		secret := object.(*corev1.Secret)
		cas, changed, err := readAuthorities(secret.Data).rotate(time.Now())
		if err != nil {
			return err
		}
		if changed {
			if secret.Data, err = cas.data(); err == nil {
				_, err = secrets.Update(call, secret, metav1.UpdateOptions{FieldManager: contract.AgentName})
			}
			return err
		}
		certificate, err := cas.serving(names, time.Now())
		if err != nil {
			return err
		}
		s.certificate.Store(&certificate)
		s.Ready()
		if bundle := cas.bundle(); !bytes.Equal(bundle, published) {
			published = bundle
			publishing.restart(ctx, func(ctx context.Context) {
				var each sync.WaitGroup
				for _, home := range homes {
					each.Go(func() { s.publish(ctx, home, bundle) })
				}
				each.Wait()
			})
		}
		return nil
	})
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
			want.Webhooks = Webhooks(home, admissionv1.WebhookClientConfig{URL: new(URL(s.Address, port, home.Home))})
		}
		for i := range want.Webhooks {
			want.Webhooks[i].ClientConfig.CABundle = bundle
		}
		if equality.Semantic.DeepEqual(want, live) {
			return nil
		}
		_, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().Update(ctx, want, metav1.UpdateOptions{FieldManager: contract.AgentName})
		// Another writer that wants something else must not turn this into a race.
		pause(ctx, time.Second)
		return err
	})
}

// URL is where a home calls a webhook that does not run there.
func URL(address, port, home string) string {
	return "https://" + net.JoinHostPort(address, port) + contract.WebhookPath(home)
}
