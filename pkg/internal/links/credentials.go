package links

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/internal/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// Reach returns a client for a cluster by name. The caller of Reach does not close it.
type Reach func(ctx context.Context, name string) (*cluster.Client, error)

// Issue makes sure that the Secret beside a link's agent holds a good
// credential for each end, and reports whether it had to write. An end that
// cannot be reached is an error only while its credential is missing.
func Issue(ctx context.Context, beside *cluster.Client, home, host string, reach Reach) (issued bool, err error) {
	id := contract.LinkID(home, host)
	secrets := beside.CoreV1().Secrets(contract.Namespace)
	secret, err := secrets.Get(ctx, contract.LinkName(id), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: contract.LinkName(id), Labels: map[string]string{contract.LinkLabel: id}}}
	} else if err != nil {
		return false, err
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}

	var missing []error
	for _, end := range []struct{ key, name string }{{contract.HomeCredentialKey, home}, {contract.HostCredentialKey, host}} {
		var held contract.Credential
		usable := json.Unmarshal(secret.Data[end.key], &held) == nil && time.Now().Before(held.Expires)
		if !usable {
			held = contract.Credential{}
		}
		fresh, err := reissue(ctx, reach, end.name, id, held)
		switch {
		case fresh != nil:
			secret.Data[end.key], issued = fresh, true
		case err != nil && (!usable || apierrors.IsNotFound(err)):
			missing = append(missing, fmt.Errorf("no credential for %s: %w", end.name, err))
		}
	}
	switch {
	case !issued:
		return false, errors.Join(missing...)
	case secret.ResourceVersion == "":
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	default:
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return err == nil, errors.Join(append(missing, cluster.Redact(err))...)
}

// reissue returns nothing while the held credential is still good.
func reissue(ctx context.Context, reach Reach, name, linkID string, held contract.Credential) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	client, err := reach(ctx, name)
	if err != nil {
		// Not wrapped: that its kubeconfig is not found says nothing of its account.
		return nil, errors.New(err.Error())
	}
	accounts := client.CoreV1().ServiceAccounts(contract.Namespace)
	account, err := accounts.Get(ctx, contract.LinkName(linkID), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	credential, err := describe(ctx, client)
	if err != nil || held.AccountUID == string(account.UID) && slices.Equal(held.CA, credential.CA) {
		return nil, err
	}
	token, err := accounts.CreateToken(ctx, account.Name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(contract.CredentialLifetime.Seconds()))},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	credential.Token, credential.AccountUID = token.Status.Token, string(account.UID)
	credential.Issued, credential.Expires = time.Now().UTC(), token.Status.ExpirationTimestamp.UTC()
	return json.Marshal(credential)
}

// describe says how another cluster reaches the one that client does.
func describe(ctx context.Context, client *cluster.Client) (contract.Credential, error) {
	config := rest.CopyConfig(client.Config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return contract.Credential{}, err
	}
	credential := contract.Credential{Version: 1, Endpoints: []string{config.Host}, ServerName: config.ServerName, CA: config.CAData}
	if own, err := rest.InClusterConfig(); err != nil || own.Host != config.Host {
		return credential, nil //nolint:nilerr // Outside a pod, the kubeconfig's address is the one to give.
	}
	// A Service's address means nothing outside its cluster, so give what lies behind it.
	slice, err := client.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
	if err != nil {
		return credential, fmt.Errorf("find its API server's address: %w", err)
	}
	credential.Endpoints, credential.ServerName = nil, "kubernetes.default.svc"
	for _, endpoint := range slice.Endpoints {
		for _, port := range slice.Ports {
			credential.Endpoints = append(credential.Endpoints, "https://"+net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(int(*port.Port))))
		}
	}
	return credential, nil
}

// HomeConfigs returns the ways to a link's home as the link's own account, from
// the Secret beside its agent. They are all that a Pull host has.
func HomeConfigs(ctx context.Context, beside *cluster.Client, linkID string, endpoints []string) ([]*rest.Config, error) {
	secret, err := beside.CoreV1().Secrets(contract.Namespace).Get(ctx, contract.LinkName(linkID), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	var credential contract.Credential
	if json.Unmarshal(secret.Data[contract.HomeCredentialKey], &credential) != nil {
		return nil, fmt.Errorf("link %s has no credential for its home yet", linkID)
	}
	var configs []*rest.Config
	for _, endpoint := range slices.Concat(endpoints, credential.Endpoints) {
		configs = append(configs, &rest.Config{
			Host: endpoint, BearerToken: credential.Token,
			TLSClientConfig: rest.TLSClientConfig{ServerName: credential.ServerName, CAData: credential.CA},
		})
	}
	return configs, nil
}
