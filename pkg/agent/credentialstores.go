package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

var errNoCredential = errors.New("run `exclave apply` where both clusters can be reached")

// credentialStore holds the credential of one end of a link.
type credentialStore interface {
	// load returns the credential to use. Current is nil at first.
	load(ctx context.Context, current *contract.Credential, health kube.Health) (*contract.Credential, error)
	save(context.Context, *contract.Credential) error
}

// secretStore is one key of a link's Secret.
type secretStore struct {
	secrets   corev1client.SecretInterface
	name, key string
}

func (s secretStore) load(ctx context.Context, _ *contract.Credential, _ kube.Health) (*contract.Credential, error) {
	secret, err := s.secrets.Get(ctx, s.name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	credential := &contract.Credential{}
	// The decoder's own error could quote the token.
	if err != nil || json.Unmarshal(secret.Data[s.key], credential) != nil || credential.Token == "" {
		return nil, fmt.Errorf("none is under %q in Secret %s/%s; %w", s.key, contract.Namespace, s.name, errNoCredential)
	}
	return credential, nil
}

func (s secretStore) save(ctx context.Context, credential *contract.Credential) error {
	encoded, err := json.Marshal(credential)
	if err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret, err := s.secrets.Get(ctx, s.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[s.key] = encoded
		_, err = s.secrets.Update(ctx, secret, metav1.UpdateOptions{})
		return err
	})
}

// kubeconfigStore makes an External agent's credential with its user's rights,
// and keeps it nowhere. The link itself then has only the link's rights.
type kubeconfigStore struct {
	kubeconfig      func(cluster string) (*rest.Config, error)
	cluster, linkID string
}

func (s kubeconfigStore) load(ctx context.Context, current *contract.Credential, health kube.Health) (*contract.Credential, error) {
	if current != nil && health.Problem == "" {
		return current, nil
	}
	config, err := s.kubeconfig(s.cluster)
	if err != nil {
		return nil, err
	}
	client, err := kube.New(config)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	// A mere cut needs no new token, but the cluster may have moved.
	if current != nil && !health.Unauthorized && slices.Equal(current.Endpoints, []string{config.Host}) && current.Proxy == client.ProxyURL {
		return current, nil
	}
	issued, err := withNewToken(ctx, client, s.linkID, contract.Credential{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w; run `exclave apply` first", err)
	} else if err != nil {
		return nil, err
	}
	credential, err := client.Credential(ctx, issued.Token)
	credential.Issued, credential.Expires = issued.Issued, issued.Expires
	return &credential, err
}

func (kubeconfigStore) save(context.Context, *contract.Credential) error { return nil }
