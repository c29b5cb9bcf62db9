package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// KubeconfigKey holds the kubeconfig in Cluster API's Secrets, and in those that install makes.
const KubeconfigKey = "value"

// KubeconfigSecretName names the Secret that install makes for a cluster.
func KubeconfigSecretName(cluster string) string { return "exclave-kubeconfig-" + cluster }

// Address is what a fleet says about reaching a cluster.
type Address struct {
	Name    string          `json:"name"`
	Context string          `json:"context,omitempty"`
	Secret  fleet.SecretKey `json:"secret,omitzero"`
	// Endpoints are joined by spaces, so that addresses compare.
	Endpoints string `json:"endpoints,omitempty"`
}

// AddressOf returns a cluster's address.
func AddressOf(c *fleet.Cluster) Address {
	address := Address{Name: c.Name, Context: c.Context, Endpoints: strings.Join(c.Endpoints, " ")}
	if c.KubeconfigSecret != nil {
		address.Secret = *c.KubeconfigSecret
	}
	return address
}

// Dialer finds credentials. It reads them afresh each time, so that they can rotate.
type Dialer struct {
	// Kubeconfig is a file; empty means where kubectl looks.
	Kubeconfig string
	// InCluster names the cluster whose pod this is. Other clusters are then
	// reached through Secrets there, not through contexts.
	InCluster string

	recent *recentKubeconfig
}

// Dial makes a client for a cluster.
func (d Dialer) Dial(ctx context.Context, address Address) (*Client, error) {
	config, err := d.Config(ctx, address)
	if err != nil {
		return nil, err
	}
	if d.InCluster == "" || d.InCluster == address.Name || address.Endpoints == "" {
		return New(config)
	}
	// Endpoints are how other clusters reach it, and this process is in one.
	var configs []*rest.Config
	for endpoint := range strings.FieldsSeq(address.Endpoints + " " + config.Host) {
		config := rest.CopyConfig(config)
		config.Host = endpoint
		configs = append(configs, config)
	}
	return FirstToAnswer(ctx, configs)
}

// Config finds a cluster's credentials.
func (d Dialer) Config(ctx context.Context, address Address) (*rest.Config, error) {
	switch {
	case d.InCluster == "":
		return d.fromContext(cmp.Or(address.Context, address.Name))
	case d.InCluster == address.Name && address.Secret.Name == "":
		return d.own()
	}
	return d.fromSecret(ctx, address)
}

// Guesses lists the addresses to try when no fleet can be read, likeliest first.
func (d Dialer) Guesses() []Address {
	if d.InCluster != "" {
		return []Address{{Name: d.InCluster}}
	}
	config, err := d.rules().Load()
	if err != nil {
		return nil
	}
	var guesses []Address
	for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
		at := len(guesses)
		if name == config.CurrentContext {
			at = 0
		}
		guesses = slices.Insert(guesses, at, Address{Name: name, Context: name})
	}
	return guesses
}

func (d Dialer) rules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = d.Kubeconfig
	return rules
}

// own is the pod's account, unless a kubeconfig stands in for it.
func (d Dialer) own() (*rest.Config, error) {
	if d.Kubeconfig != "" {
		return d.fromContext(d.InCluster)
	}
	return rest.InClusterConfig()
}

func (d Dialer) fromContext(name string) (*rest.Config, error) {
	rules := d.rules()
	config, err := d.recent.load(rules)
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	if config.Contexts[name] == nil {
		return nil, fmt.Errorf("the kubeconfig has no context %q; add it, or name another in the Cluster's spec.context", name)
	}
	return clientcmd.NewNonInteractiveClientConfig(*config, name, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
}

func (d Dialer) fromSecret(ctx context.Context, address Address) (*rest.Config, error) {
	own, err := d.own()
	if err != nil {
		return nil, err
	}
	local, err := New(own)
	if err != nil {
		return nil, err
	}
	defer local.Close()
	namespace := cmp.Or(address.Secret.Namespace, contract.Namespace)
	name := cmp.Or(address.Secret.Name, KubeconfigSecretName(address.Name))
	secret, err := local.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("read its kubeconfig: %w; run `exclave install` again, or set spec.kubeconfigSecret", err)
	}
	config, err := selfContained(secret.Data[cmp.Or(address.Secret.Key, KubeconfigKey)])
	if err != nil {
		return nil, fmt.Errorf("key %q of Secret %s/%s: %w", cmp.Or(address.Secret.Key, KubeconfigKey), namespace, name, err)
	}
	return config, nil
}

// selfContained refuses a kubeconfig that would run a program in this pod, or
// send one of its files, such as its own token, to another server.
func selfContained(kubeconfig []byte) (*rest.Config, error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil || len(config.Contexts) == 0 {
		// The parser's own words could quote the Secret.
		return nil, errors.New("it holds no kubeconfig")
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(config.AuthInfos)), usesThePod) {
		return nil, errors.New("its kubeconfig names a program or a file; embed a token or a certificate instead")
	}
	current := cmp.Or(config.CurrentContext, slices.Min(slices.Collect(maps.Keys(config.Contexts))))
	return clientcmd.NewNonInteractiveClientConfig(*config, current, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
}

func usesThePod(user *clientcmdapi.AuthInfo) bool {
	return user.Exec != nil || user.AuthProvider != nil || user.TokenFile != "" || user.ClientCertificate != "" || user.ClientKey != ""
}
