package webhook

import (
	"bytes"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/exclave-dev/exclave/pkg/contract"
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
			secret.Data, err = cas.data()
			if err == nil {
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
			publishing.restart(ctx, func(ctx context.Context) { s.publishAll(ctx, homes, bundle) })
		}
		return nil
	})
}
