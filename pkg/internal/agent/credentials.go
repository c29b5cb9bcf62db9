package agent

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"reflect"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/internal/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/agent/link"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// supplier gives the connection to a link's home or host its endpoints and a current token.
type supplier struct {
	agent      *agent
	link       *link.Link
	connection *cluster.Connection
	cluster    func(*contract.Link) contract.Cluster
	store      credentialStore

	credential *contract.Credential
	access     cluster.Access
}

func (a *agent) suppliers(l *link.Link) []*supplier {
	newSupplier := func(connection *cluster.Connection, key string, pick func(*contract.Link) contract.Cluster) *supplier {
		s := &supplier{agent: a, link: l, connection: connection, cluster: pick}
		s.store = secretStore{secrets: a.local.CoreV1().Secrets(contract.Namespace), name: contract.LinkName(l.ID), key: key}
		if a.External != nil {
			s.store = kubeconfigStore{kubeconfig: a.External.Kubeconfig, cluster: connection.Name, linkID: l.ID}
		}
		return s
	}
	return []*supplier{
		newSupplier(l.Home, contract.HomeCredentialKey, func(c *contract.Link) contract.Cluster { return c.Home.Cluster }),
		newSupplier(l.Host, contract.HostCredentialKey, func(c *contract.Link) contract.Cluster { return c.Host.Cluster }),
	}
}

func (s *supplier) run(ctx context.Context) {
	const interval, timeout = 2 * time.Second, 20 * time.Second
	var reported cluster.Health
	var complaint string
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
		if err != nil && ctx.Err() == nil && err.Error() != complaint {
			complaint = err.Error()
			s.link.Log.Error("cannot refresh the link's credential", "cluster", s.connection.Name, "error", err)
			if s.credential == nil {
				s.connection.Health.Set(cluster.Health{Unauthorized: true, Problem: fmt.Sprintf("no credential for %s: %v", s.connection.Name, err)})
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

func (s *supplier) refresh(ctx context.Context, health cluster.Health) error {
	defer s.setAccess()
	if !health.Up {
		credential, err := s.store.load(ctx, s.credential, health)
		if err == nil {
			s.credential = credential
		}
		return err
	}
	leading, _ := s.agent.leading.Get()
	if leading == nil || time.Now().Before(renewalTime(s.credential, s.agent.RenewAfter)) {
		return nil
	}
	renewed, err := withNewToken(ctx, s.connection.Client, s.link.ID, *s.credential)
	if err != nil {
		return err
	}
	if err := s.store.save(ctx, renewed); err != nil {
		return err
	}
	s.credential = renewed
	return nil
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
	config := s.link.Config()
	access := cluster.Access{Token: s.credential.Token}
	// An agent's own cluster is nearest by its Service, and may have no other way in from a pod.
	if config.Agent.Cluster == s.connection.Name {
		if ca, err := os.ReadFile(s.agent.Local.CAFile); err == nil {
			access.Endpoints = append(access.Endpoints, cluster.Endpoint{URL: s.agent.Local.Host, CA: string(ca)})
		}
	}
	for _, server := range nearestFirst(slices.Concat(s.cluster(config).Endpoints, s.credential.Endpoints), config.Agent.Address) {
		endpoint := cluster.Endpoint{URL: server, ServerName: s.credential.ServerName, CA: string(s.credential.CA)}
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
func nearestFirst(servers []string, address string) []string {
	var near, far []string
	for _, server := range servers {
		if u, err := url.Parse(server); err == nil && u.Hostname() == address {
			near = append(near, server)
		} else {
			far = append(far, server)
		}
	}
	return append(near, far...)
}
