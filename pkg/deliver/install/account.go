package install

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// tokenTimeout is how long a cluster's token controller gets to fill in a Secret.
const tokenTimeout = 5 * time.Second

// grantAccess makes the account in another cluster, and leaves its kubeconfig with the
// reconcilers. The user's own credentials never get there.
func (in Installer) grantAccess(ctx context.Context, into *kube.Client, c *fleet.Cluster) error {
	remote, err := in.Dialer.Dial(ctx, kube.AddressOf(c))
	if err != nil {
		return err
	}
	defer remote.Close()
	if err := in.claim(ctx, remote, c.Name); err != nil {
		return err
	}
	if err := in.write(ctx, remote, c.Name); err != nil {
		return err
	}
	token, err := in.token(ctx, remote, c.Name)
	if err != nil {
		return fmt.Errorf("get the account's token: %w", err)
	}
	server := remote.Config.Host
	if len(c.Endpoints) > 0 {
		server = c.Endpoints[0]
	}
	if contract.IsLoopbackURL(server) {
		in.Log.Warn("a pod cannot reach it at a loopback address; set its spec.endpoints", "cluster", c.Name, "server", server)
	}
	if _, err := remote.Credential(ctx, token); errors.Is(err, kube.ErrTokenRefused) && len(c.Endpoints) == 0 {
		return fmt.Errorf("try the account's token: %w", err)
	}
	file, err := kubeconfig(c.Name, server, proxyForPods(remote.ProxyURL, server, c.Endpoints), token, remote.Config)
	if err != nil {
		return err
	}
	return in.putSecret(ctx, into, kube.KubeconfigSecretName(c.Name), map[string][]byte{kube.KubeconfigKey: file})
}

// token prefers one that never expires, because some clusters cut every requested
// one down to a day. Either kind dies with the account's Secret.
func (in Installer) token(ctx context.Context, c *kube.Client, name string) (string, error) {
	account, began := accountName(in.Into), time.Now()
	var secret *corev1.Secret
	if err := poll(ctx, func() (_ string, err error) {
		secret, err = c.CoreV1().Secrets(contract.Namespace).Get(ctx, account, metav1.GetOptions{})
		if err == nil && len(secret.Data[corev1.ServiceAccountTokenKey]) == 0 && time.Since(began) < tokenTimeout {
			return "the Secret " + account + " is empty", nil
		}
		return "", err
	}); err != nil {
		return "", err
	}
	if token := secret.Data[corev1.ServiceAccountTokenKey]; len(token) > 0 {
		return string(token), nil
	}
	issued, err := c.CoreV1().ServiceAccounts(contract.Namespace).CreateToken(ctx, account, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{
			ExpirationSeconds: new(int64(10 * 365 * 24 * time.Hour / time.Second)),
			BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: secret.Name, UID: secret.UID},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	in.Log.Warn("it runs no token controller, so its token expires; install again by this time",
		"cluster", name, "expires", issued.Status.ExpirationTimestamp.UTC().Format(time.RFC3339))
	return issued.Status.Token, nil
}

// kubeconfig trusts the server as the user's own config does, and names no file.
func kubeconfig(name, server, proxy, token string, trust *rest.Config) ([]byte, error) {
	trust = rest.CopyConfig(trust)
	if err := rest.LoadTLSFiles(trust); err != nil {
		return nil, err
	}
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: server, ProxyURL: proxy, CertificateAuthorityData: trust.CAData, TLSServerName: trust.ServerName, InsecureSkipTLSVerify: trust.Insecure,
		}},
	})
}

// proxyForPods drops a proxy on the user's own machine, and one that declared endpoints go round.
func proxyForPods(proxy, server string, endpoints []string) string {
	if len(endpoints) > 0 || contract.IsLoopbackURL(proxy) && !contract.IsLoopbackURL(server) {
		return ""
	}
	return proxy
}
