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

// credentialStore holds the credential of one end of a link.
type credentialStore interface {
	// load returns the credential to use while the cluster is down. Current is nil at first.
	load(ctx context.Context, current *contract.Credential, health cluster.Health) (*contract.Credential, error)
	save(context.Context, *contract.Credential) error
}

// end keeps the connection to a link's home or host supplied with endpoints and a token.
type end struct {
	agent      *agent
	link       *link.Link
	connection *cluster.Connection
	cluster    func(*contract.Link) contract.Cluster
	store      credentialStore

	credential *contract.Credential
	access     cluster.Access
}

func (a *agent) ends(l *link.Link) []*end {
	newEnd := func(connection *cluster.Connection, key string, pick func(*contract.Link) contract.Cluster) *end {
		e := &end{agent: a, link: l, connection: connection, cluster: pick}
		e.store = secretStore{secrets: a.local.CoreV1().Secrets(contract.Namespace), name: contract.LinkName(l.ID), key: key}
		if a.External != nil {
			e.store = kubeconfigStore{kubeconfig: a.External.Kubeconfig, cluster: connection.Name, linkID: l.ID}
		}
		return e
	}
	return []*end{
		newEnd(l.Home, contract.HomeCredentialKey, func(c *contract.Link) contract.Cluster { return c.Home.Cluster }),
		newEnd(l.Host, contract.HostCredentialKey, func(c *contract.Link) contract.Cluster { return c.Host.Cluster }),
	}
}

func (e *end) keep(ctx context.Context) {
	const interval, timeout = 2 * time.Second, 20 * time.Second
	var reported cluster.Health
	var complaint string
	for {
		_, reconfigured := e.link.Configs.Get()
		health, changed := e.connection.Health.Get()
		if health != reported {
			e.link.Log.Info("connection changed", "cluster", e.connection.Name, "up", health.Up, "problem", health.Problem)
			reported = health
		}
		attempt, cancel := context.WithTimeout(ctx, timeout)
		err := e.refresh(attempt, health)
		cancel()
		if err != nil && ctx.Err() == nil && err.Error() != complaint {
			complaint = err.Error()
			e.link.Log.Error("cannot refresh the link's credential", "cluster", e.connection.Name, "error", err)
			if e.credential == nil {
				e.connection.Health.Set(cluster.Health{Unauthorized: true, Problem: fmt.Sprintf("no credential for %s: %v", e.connection.Name, err)})
				// Its own news must not wake it: an error that is worded anew each time would make it spin.
				_, changed = e.connection.Health.Get()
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

func (e *end) refresh(ctx context.Context, health cluster.Health) error {
	defer e.apply()
	if !health.Up {
		credential, err := e.store.load(ctx, e.credential, health)
		if err == nil {
			e.credential = credential
		}
		return err
	}
	leading, _ := e.agent.leading.Get()
	if leading == nil || time.Now().Before(renewalTime(e.credential, e.agent.RenewAfter)) {
		return nil
	}
	renewed, err := withNewToken(ctx, e.connection.Client, e.link.ID, *e.credential)
	if err != nil {
		return err
	}
	if err := e.store.save(ctx, renewed); err != nil {
		return err
	}
	e.credential = renewed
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

func (e *end) apply() {
	if e.credential == nil {
		return
	}
	config := e.link.Config()
	access := cluster.Access{Token: e.credential.Token}
	// An agent's own cluster is nearest by its Service, and may have no other way in from a pod.
	if config.Agent.Cluster == e.connection.Name {
		if ca, err := os.ReadFile(e.agent.Local.CAFile); err == nil {
			access.Endpoints = append(access.Endpoints, cluster.Endpoint{URL: e.agent.Local.Host, CA: string(ca)})
		}
	}
	for _, server := range nearestFirst(slices.Concat(e.cluster(config).Endpoints, e.credential.Endpoints), config.Agent.Address) {
		endpoint := cluster.Endpoint{URL: server, ServerName: e.credential.ServerName, CA: string(e.credential.CA)}
		if !slices.Contains(access.Endpoints, endpoint) {
			access.Endpoints = append(access.Endpoints, endpoint)
		}
	}
	if !reflect.DeepEqual(access, e.access) {
		e.access = access
		e.connection.SetAccess(access)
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
