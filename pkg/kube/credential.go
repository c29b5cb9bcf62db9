package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// ErrTokenRefused means that a cluster answered, and does not accept a token.
var ErrTokenRefused = errors.New("it refuses the token; if the kubeconfig leads to a proxy that does its own authentication, use one that leads to the API server")

// Credential returns what another process needs to reach c's cluster with a
// token. It has tried the result, which always checks the server's certificate.
func (c *Client) Credential(ctx context.Context, token string) (contract.Credential, error) {
	credential, err := c.describe(ctx)
	if err != nil {
		return contract.Credential{}, err
	}
	credential.Token = token
	if !c.Config.Insecure {
		return credential, try(ctx, credential)
	}

	// The kubeconfig does not say whom to trust, so the cluster is asked this once.
	err = errors.New("the cluster publishes no CA")
	names := []string{credential.ServerName, contract.APIServiceName}
	for _, credential.CA = range c.publishedCAs(ctx) {
		for _, credential.ServerName = range names {
			if err = try(ctx, credential); err == nil || errors.Is(err, ErrTokenRefused) {
				return credential, err
			}
		}
	}
	return contract.Credential{}, fmt.Errorf("its kubeconfig has insecure-skip-tls-verify, and its certificate cannot be checked: %w; give the kubeconfig a certificate-authority", err)
}

// InCluster reports whether c reaches the cluster of this process's own pod, by its Service.
func (c *Client) InCluster() bool {
	own, err := rest.InClusterConfig()
	return err == nil && own.Host == c.Config.Host
}

// describe returns a credential without a token.
func (c *Client) describe(ctx context.Context) (contract.Credential, error) {
	config := rest.CopyConfig(c.Config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return contract.Credential{}, err
	}
	credential := contract.Credential{Version: 1, Endpoints: []string{config.Host}, Proxy: c.ProxyURL, ServerName: config.ServerName, CA: config.CAData}
	if !c.InCluster() {
		return credential, nil
	}
	// A Service's address means nothing outside its cluster, so give what lies behind it.
	slice, err := c.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
	if err != nil {
		return credential, fmt.Errorf("find its API server's address: %w", err)
	}
	credential.Endpoints, credential.ServerName = nil, contract.APIServiceName
	for _, endpoint := range slice.Endpoints {
		for _, port := range slice.Ports {
			credential.Endpoints = append(credential.Endpoints, "https://"+net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(int(*port.Port))))
		}
	}
	return credential, nil
}

// publishedCAs returns the CA that the cluster gives its pods, and the one that
// signs its clients. That is often the same, and needs no controller manager.
func (c *Client) publishedCAs(ctx context.Context) [][]byte {
	var cas [][]byte
	for _, source := range []struct{ namespace, name, key string }{
		{metav1.NamespaceDefault, "kube-root-ca.crt", "ca.crt"},
		{metav1.NamespaceSystem, "extension-apiserver-authentication", "client-ca-file"},
	} {
		if published, err := c.CoreV1().ConfigMaps(source.namespace).Get(ctx, source.name, metav1.GetOptions{}); err == nil && published.Data[source.key] != "" {
			cas = append(cas, []byte(published.Data[source.key]))
		}
	}
	return cas
}

// try makes one request with nothing but the credential.
func try(ctx context.Context, credential contract.Credential) error {
	client, err := FirstToAnswer(ctx, ConfigsOf(credential, nil))
	switch {
	case apierrors.IsUnauthorized(err):
		return ErrTokenRefused
	case err == nil:
		client.Close()
	}
	return err
}

// ConfigsOf returns the ways to use a credential, in the order to try them.
func ConfigsOf(credential contract.Credential, endpoints []string) []*rest.Config {
	var configs []*rest.Config
	for _, route := range credential.Routes(endpoints) {
		config := &rest.Config{
			Host: route.URL, BearerToken: credential.Token,
			TLSClientConfig: rest.TLSClientConfig{ServerName: credential.ServerName, CAData: credential.CA},
		}
		if proxy, err := url.Parse(route.Proxy); err == nil && route.Proxy != "" {
			config.Proxy = http.ProxyURL(proxy)
		}
		configs = append(configs, config)
	}
	return configs
}

// proxyURL returns a kubeconfig's proxy-url, which client-go keeps only as a function.
func proxyURL(config *rest.Config) string {
	server, _, err := rest.DefaultServerUrlFor(config)
	if config.Proxy == nil || err != nil {
		return ""
	}
	if proxy, err := config.Proxy(&http.Request{URL: server}); err == nil && proxy != nil {
		return proxy.String()
	}
	return ""
}
