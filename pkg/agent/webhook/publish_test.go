package webhook

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/steering"
)

func TestOnlyTheLeaderPublishesItsAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()

		var mu sync.Mutex
		leader, changed := "", make(chan struct{})
		home := &recordingHome{}
		for _, address := range []string{"a.test", "b.test"} {
			s := &server{Options: Options{
				External: true, Address: address, Listener: unbound{}, Log: slog.New(slog.DiscardHandler),
				Home: func(string) kubernetes.Interface { return home },
				Leading: func() (bool, <-chan struct{}) {
					mu.Lock()
					defer mu.Unlock()
					return leader == address, changed
				},
			}}
			running.Go(func() {
				s.publishAll(ctx, map[string]*contract.Steering{"home": {Home: "home", Link: "home-to-host", External: true}}, []byte("bundle"))
			})
		}

		var want []string
		for _, next := range []string{"a.test", "b.test", "a.test"} {
			mu.Lock()
			close(changed)
			leader, changed = next, make(chan struct{})
			mu.Unlock()
			synctest.Wait()
			if want = append(want, steering.URL(next, "9443", "home")); !slices.Equal(home.urls, want) {
				t.Fatalf("once %s leads, the writes are %q, want %q", next, home.urls, want)
			}
		}
	})
}

// unbound is a listener that has only an address.
type unbound struct{ net.Listener }

func (unbound) Addr() net.Addr { return &net.TCPAddr{Port: 9443} }

// recordingHome shows each watch an empty configuration, and notes the URL of each write.
type recordingHome struct {
	kubernetes.Interface
	mu   sync.Mutex
	urls []string
}

func (h *recordingHome) AdmissionregistrationV1() admissionclient.AdmissionregistrationV1Interface {
	return recordingGroup{home: h}
}

type recordingGroup struct {
	admissionclient.AdmissionregistrationV1Interface
	home *recordingHome
}

func (g recordingGroup) MutatingWebhookConfigurations() admissionclient.MutatingWebhookConfigurationInterface {
	return recordingWebhooks{home: g.home}
}

type recordingWebhooks struct {
	admissionclient.MutatingWebhookConfigurationInterface
	home *recordingHome
}

func (recordingWebhooks) Watch(ctx context.Context, _ metav1.ListOptions) (watch.Interface, error) {
	watcher := watch.NewRaceFreeFake()
	watcher.Add(&admissionv1.MutatingWebhookConfiguration{})
	context.AfterFunc(ctx, watcher.Stop)
	return watcher, nil
}

func (w recordingWebhooks) Update(_ context.Context, c *admissionv1.MutatingWebhookConfiguration, _ metav1.UpdateOptions) (*admissionv1.MutatingWebhookConfiguration, error) {
	w.home.mu.Lock()
	defer w.home.mu.Unlock()
	w.home.urls = append(w.home.urls, *c.Webhooks[0].ClientConfig.URL)
	return c, nil
}
