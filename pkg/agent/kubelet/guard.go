package kubelet

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// reviewTimeout bounds each question to the home API server.
const reviewTimeout = 10 * time.Second

// guard asks the home API server who a caller is, and what it may do. It keeps
// no verdict, so a right that is revoked is gone at once.
type guard struct {
	home      kubernetes.Interface
	clientCAs *fresh[*x509.CertPool]
	// reviews keeps strangers from flooding the home API server through this port.
	reviews *rate.Limiter
	log     *slog.Logger
}

func newGuard(home kubernetes.Interface, log *slog.Logger) *guard {
	g := &guard{home: home, reviews: rate.NewLimiter(100, 500), log: log}
	g.clientCAs = &fresh[*x509.CertPool]{read: g.readClientCAs}
	return g
}

type callerKey struct{}

// authenticated lets through the callers that home knows.
func (g *guard) authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), reviewTimeout)
		defer cancel()
		caller, err := g.byCertificate(ctx, r)
		if caller == nil {
			var tokenErr error
			caller, tokenErr = g.byToken(ctx, r)
			err = errors.Join(err, tokenErr)
		}
		switch {
		case caller != nil:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
		case err != nil:
			g.log.Warn("cannot authenticate a caller of the kubelet port", "error", err)
			http.Error(w, "the agent cannot ask the home API server who is calling", http.StatusServiceUnavailable)
		default:
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
		}
	})
}

// byCertificate returns nil for a caller with no certificate that home would accept.
func (g *guard) byCertificate(ctx context.Context, r *http.Request) (*authenticationv1.UserInfo, error) {
	if r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
		return nil, nil
	}
	roots, err := g.clientCAs.get(ctx)
	if err != nil {
		return nil, err
	}
	leaf, intermediates := r.TLS.PeerCertificates[0], x509.NewCertPool()
	for _, certificate := range r.TLS.PeerCertificates[1:] {
		intermediates.AddCert(certificate)
	}
	chains, _ := leaf.Verify(x509.VerifyOptions{
		Roots: roots, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if len(chains) == 0 || leaf.Subject.CommonName == "" {
		return nil, nil
	}
	groups := append([]string{"system:authenticated"}, leaf.Subject.Organization...)
	return &authenticationv1.UserInfo{Username: leaf.Subject.CommonName, Groups: groups}, nil
}

func (g *guard) readClientCAs(ctx context.Context) (*x509.CertPool, error) {
	published, err := g.home.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "extension-apiserver-authentication", metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the home's client CA: %w", err)
	}
	// A home with no client CA has an empty pool, which accepts nobody.
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(published.Data["client-ca-file"]))
	return pool, nil
}

// byToken returns nil for a caller with no token that home accepts.
func (g *guard) byToken(ctx context.Context, r *http.Request) (*authenticationv1.UserInfo, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return nil, nil
	}
	if err := g.reviews.Wait(ctx); err != nil {
		return nil, fmt.Errorf("too many tokens to review: %w", err)
	}
	review, err := g.home.AuthenticationV1().TokenReviews().Create(ctx,
		&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	if err != nil || !review.Status.Authenticated {
		return nil, err
	}
	return &review.Status.User, nil
}

// allows reports whether an authenticated caller has a right on a node at home,
// and answers the request if not.
func (g *guard) allows(w http.ResponseWriter, r *http.Request, verb, subresource, node string) bool {
	caller := r.Context().Value(callerKey{}).(*authenticationv1.UserInfo)
	question := authorizationv1.SubjectAccessReviewSpec{
		User: caller.Username, UID: caller.UID, Groups: caller.Groups,
		Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Version: "v1", Resource: "nodes", Subresource: subresource, Name: node,
		},
	}
	for key, values := range caller.Extra {
		question.Extra[key] = authorizationv1.ExtraValue(values)
	}
	ctx, cancel := context.WithTimeout(r.Context(), reviewTimeout)
	defer cancel()
	review, err := g.home.AuthorizationV1().SubjectAccessReviews().Create(ctx,
		&authorizationv1.SubjectAccessReview{Spec: question}, metav1.CreateOptions{})
	switch {
	case err != nil:
		g.log.Warn("cannot authorize a caller of the kubelet port", "user", caller.Username, "error", err)
		http.Error(w, "the agent cannot ask the home API server what the caller may do", http.StatusServiceUnavailable)
	case !review.Status.Allowed:
		http.Error(w, fmt.Sprintf("Forbidden (user=%s, verb=%s, resource=nodes, subresource=%s)", caller.Username, verb, subresource), http.StatusForbidden)
	default:
		return true
	}
	return false
}
