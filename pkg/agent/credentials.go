package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"reflect"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// reloadInterval is how often the store is read for a token that lasts longer.
const reloadInterval = 5 * time.Second

// supplier gives the connection to a link's home or host its endpoints and a current token.
type supplier struct {
	agent      *agent
	link       *link.Link
	connection *kube.Connection
	cluster    func(*contract.Link) contract.Cluster
	store      credentialStore
	// validity tells the link's status of the token in hand.
	validity *watched.Value[link.Validity]

	credential *contract.Credential
	// loaded is when the store was last read while the cluster was up.
	loaded time.Time
	// declined is when a new token last turned out to be worse than the one in hand.
	declined time.Time
	access   kube.Access
}

func (a *agent) suppliers(l *link.Link) []*supplier {
	newSupplier := func(connection *kube.Connection, key string, validity *watched.Value[link.Validity], pick func(*contract.Link) contract.Cluster) *supplier {
		s := &supplier{agent: a, link: l, connection: connection, cluster: pick, validity: validity}
		s.store = secretStore{secrets: a.local.CoreV1().Secrets(contract.Namespace), name: contract.LinkName(l.ID), key: key}
		if a.External != nil {
			s.store = kubeconfigStore{kubeconfig: a.External.Kubeconfig, cluster: connection.Name, linkID: l.ID}
		}
		return s
	}
	return []*supplier{
		newSupplier(l.Home, contract.HomeCredentialKey, &l.HomeTokenValidity, func(c *contract.Link) contract.Cluster { return c.Home.Cluster }),
		newSupplier(l.Host, contract.HostCredentialKey, &l.HostTokenValidity, func(c *contract.Link) contract.Cluster { return c.Host.Cluster }),
	}
}

func (s *supplier) run(ctx context.Context) {
	const interval, timeout = 2 * time.Second, 20 * time.Second
	var reported kube.Health
	var lastError string
	for {
		_, reconfigured := s.link.Configs.Get()
		health, changed := s.connection.Health.Get()
		if health != reported {
			s.link.Log.Info("connection changed", "cluster", s.connection.Name, "up", health.Up, "problem", health.Problem)
			reported = health
		}
		attempt, cancel := context.WithTimeout(ctx, timeout)
		err := s.refresh(attempt, health)
		cancel()
		s.link.Findings.Set("token for "+s.connection.Name, link.Finding{Severity: link.Warning, Message: s.shortLived()})
		if err != nil && ctx.Err() == nil && err.Error() != lastError {
			lastError = err.Error()
			s.link.Log.Error("cannot refresh the link's credential", "cluster", s.connection.Name, "error", err)
			if s.credential == nil {
				s.connection.Health.Set(kube.Health{Unauthorized: true, Problem: fmt.Sprintf("no credential for %s: %v", s.connection.Name, err)})
				// Its own news must not wake it: an error that is worded anew each time would make it spin.
				_, changed = s.connection.Health.Get()
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-reconfigured:
		case <-changed:
		case <-time.After(interval):
		}
	}
}

func (s *supplier) refresh(ctx context.Context, health kube.Health) error {
	defer s.setAccess()
	if !health.Up {
		credential, err := s.store.load(ctx, s.credential, health)
		if err == nil {
			s.credential = credential
		}
		return err
	}
	leading, _ := s.agent.leading.Get()
	if leading == nil {
		return nil
	}
	if s.due() || s.shortLived() != "" && time.Since(s.loaded) > reloadInterval {
		// A reconciler may have stored a better one, which must not be overwritten.
		credential, err := s.store.load(ctx, s.credential, health)
		if err != nil && !errors.Is(err, errNoCredential) {
			return err
		}
		s.credential, s.loaded = cmp.Or(credential, s.credential), time.Now()
	}
	if !s.due() {
		return nil
	}
	renewed, err := withNewToken(ctx, s.connection.Client, s.link.ID, *s.credential)
	if err != nil {
		return err
	}
	if s.credential.Outlasts(renewed.Expires) {
		// The cluster has begun to cap tokens.
		s.declined = time.Now()
		return nil
	}
	if err := s.store.save(ctx, renewed); err != nil {
		return err
	}
	s.credential = renewed
	return nil
}

// due reports whether the token should be replaced now.
func (s *supplier) due() bool {
	return !s.credential.Expires.IsZero() && time.Since(s.declined) > min(s.agent.RenewAfter, time.Until(s.credential.Expires)/2) &&
		!time.Now().Before(renewalTime(s.credential, s.agent.RenewAfter))
}

// shortLived warns of a token that a long cut would outlast. An External agent can make itself another.
func (s *supplier) shortLived() string {
	if s.credential == nil || s.agent.External != nil || s.credential.Outlasts(time.Now().Add(contract.LongestCut)) {
		return ""
	}
	return fmt.Sprintf("its token for %s would not outlast a long cut; run `exclave apply` where both clusters can be reached", s.connection.Name)
}

// renewalTime comes early in a token's life, so that nearly all of it is left when a cut begins.
func renewalTime(credential *contract.Credential, after time.Duration) time.Time {
	return credential.Issued.Add(min(after, max(credential.Expires.Sub(credential.Issued)/10, time.Minute)))
}

func withNewToken(ctx context.Context, client kubernetes.Interface, linkID string, credential contract.Credential) (*contract.Credential, error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(contract.CredentialLifetime.Seconds()))},
	}
	answer, err := client.CoreV1().ServiceAccounts(contract.Namespace).CreateToken(ctx, contract.LinkName(linkID), request, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("asking for a token: %w", err)
	}
	credential.Token, credential.Issued, credential.Expires = answer.Status.Token, time.Now().UTC(), answer.Status.ExpirationTimestamp.UTC()
	return &credential, nil
}

func (s *supplier) setAccess() {
	if s.credential == nil {
		return
	}
	s.validity.Set(link.ValidityOf(s.credential.Issued, s.credential.Expires))
	config := s.link.Config()
	access := kube.Access{Token: s.credential.Token}
	// An agent's own cluster is nearest by its Service, and may have no other way in from a pod.
	if config.Agent.Cluster == s.connection.Name {
		if ca, err := os.ReadFile(s.agent.Local.CAFile); err == nil {
			access.Endpoints = append(access.Endpoints, kube.Endpoint{URL: s.agent.Local.Host, CA: string(ca)})
		}
	}
	for _, route := range nearestFirst(s.credential.Routes(s.cluster(config).Endpoints), config.Agent.Address) {
		endpoint := kube.Endpoint{URL: route.URL, Proxy: route.Proxy, ServerName: s.credential.ServerName, CA: string(s.credential.CA)}
		if !slices.Contains(access.Endpoints, endpoint) {
			access.Endpoints = append(access.Endpoints, endpoint)
		}
	}
	if !reflect.DeepEqual(access, s.access) {
		s.access = access
		s.connection.SetAccess(access)
	}
}

// nearestFirst puts first the servers at the address of the agent's own cluster, so
// that under a stretched control plane no datacentre starts out depending on another.
func nearestFirst(routes []contract.Route, address string) []contract.Route {
	var near, far []contract.Route
	for _, route := range routes {
		if u, err := url.Parse(route.URL); err == nil && u.Hostname() == address {
			near = append(near, route)
		} else {
			far = append(far, route)
		}
	}
	return append(near, far...)
}
