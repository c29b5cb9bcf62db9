// Package webhook serves steering to a home's API server. It makes and rotates its own certificate.
package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Options are what the webhook needs from the agent's process.
type Options struct {
	Listener net.Listener
	// Local is the cluster where the agent runs, or the home of an External one.
	Local    kubernetes.Interface
	External bool
	// Address is where a home reaches an External agent's Listener.
	Address string
	// Home returns a link's client for its home, or nil while the agent does not serve that link.
	Home func(linkID string) kubernetes.Interface
	// Leading reports whether this replica leads, with a channel that is closed
	// when that changes. Only an External agent needs it.
	Leading func() (bool, <-chan struct{})
	// Ready, if set, is called once: when the webhook can answer, or has no home to answer.
	Ready func()
	Log   *slog.Logger
}

type server struct {
	Options
	homes       atomic.Pointer[map[string]*contract.Steering]
	certificate atomic.Pointer[tls.Certificate]
}

// Serve answers for every home whose rules are rendered beside the agent, until
// ctx ends. Every replica runs it. It takes new rules without a restart.
func Serve(ctx context.Context, opts Options) error {
	ready := opts.Ready
	opts.Ready = sync.OnceFunc(func() {
		if ready != nil {
			ready()
		}
	})
	s := &server{Options: opts}
	s.homes.Store(&map[string]*contract.Steering{})

	mux := http.NewServeMux()
	mux.HandleFunc("POST "+contract.WebhookPath("{home}"), s.steer)
	web := &http.Server{
		Handler:     mux,
		TLSConfig:   &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: s.currentCertificate},
		ReadTimeout: 30 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 5 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
	}

	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { s.followRules(ctx) })
	running.Go(func() {
		<-ctx.Done()
		grace, done := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer done()
		if web.Shutdown(grace) != nil {
			_ = web.Close()
		}
	})
	if err := web.ServeTLS(s.Listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving the webhook: %w", err)
	}
	return nil
}

func (s *server) steer(w http.ResponseWriter, r *http.Request) {
	steering := (*s.homes.Load())[r.PathValue("home")]
	if steering == nil {
		http.Error(w, "this agent has no rules for that home", http.StatusNotFound)
		return
	}
	review(w, r, steering.Rules)
}

func (s *server) currentCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := s.certificate.Load(); certificate != nil {
		return certificate, nil
	}
	return nil, errors.New("the webhook has no certificate yet")
}
