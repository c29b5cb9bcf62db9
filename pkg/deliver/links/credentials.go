package links

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/agent/approver"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// Reach returns a client for a cluster by name. The caller of Reach does not close it.
type Reach func(ctx context.Context, name string) (*kube.Client, error)

// Issue makes sure that the Secret beside a link's agent holds a good
// credential for each end, and reports whether it had to write. An end that
// cannot be reached is an error only while its credential is missing. It also
// approves the certificate of the link's kubelet port, if the agent waits for that.
func Issue(ctx context.Context, beside *kube.Client, home, host string, reach Reach) (issued bool, err error) {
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
		if json.Unmarshal(secret.Data[end.key], &held) != nil || !held.Outlasts(time.Now()) {
			held = contract.Credential{}
		}
		fresh, err := reissue(ctx, reach, end.name, id, held)
		if fresh != nil {
			secret.Data[end.key], _ = json.Marshal(fresh) // Its fields always encode.
			issued = true
		}
		if fresh != nil && end.name == home && !slices.Equal(fresh.CA, held.CA) {
			delete(secret.Data, contract.KubeletKeyPairKey) // The old CA signed it.
		}
		if err != nil {
			missing = append(missing, fmt.Errorf("the credential for %s: %w", end.name, err))
		}
	}
	if client, err := reach(ctx, home); err == nil {
		// The link's status tells of a request that stays pending.
		_, _ = approver.ForLink(ctx, client, id)
	}
	switch {
	case !issued:
		return false, errors.Join(missing...)
	case secret.ResourceVersion == "":
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	default:
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return err == nil, errors.Join(append(missing, kube.Redact(err))...)
}

// reissue returns nothing while the held credential is still good. It may return
// a credential and an error together, when that is the best that there is.
func reissue(ctx context.Context, reach Reach, name, linkID string, held contract.Credential) (*contract.Credential, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	client, err := reach(ctx, name)
	switch {
	case err != nil && held.Token != "":
		return nil, nil //nolint:nilerr // The agent may well reach what this process cannot.
	case err != nil:
		return nil, err
	}
	account, err := client.CoreV1().ServiceAccounts(contract.Namespace).Get(ctx, contract.LinkName(linkID), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}

	if held.AccountUID == string(account.UID) && held.Outlasts(time.Now().Add(contract.LongestCut)) {
		// The token is tried too: it may have been revoked.
		switch current, err := client.Credential(ctx, held.Token); {
		case err == nil && !current.Supersedes(held, client.InCluster()):
			return nil, nil
		case err != nil && !errors.Is(err, kube.ErrTokenRefused):
			return nil, err
		}
	}
	token, tokenErr := newToken(ctx, client, account, linkID)
	if token.value == "" || tokenErr != nil && held.AccountUID == string(account.UID) && held.Expires.After(token.expires) {
		return nil, tokenErr
	}
	fresh, err := client.Credential(ctx, token.value)
	if err != nil {
		return nil, fmt.Errorf("a new one does not work, and was not stored: %w", err)
	}
	fresh.AccountUID, fresh.Issued, fresh.Expires = string(account.UID), time.Now().UTC(), token.expires
	return &fresh, tokenErr
}

// HomeConfigs returns the ways to a link's home as the link's own account, from
// the Secret beside its agent. They are all that a Pull host has.
func HomeConfigs(ctx context.Context, beside *kube.Client, linkID string, endpoints []string) ([]*rest.Config, error) {
	secret, err := beside.CoreV1().Secrets(contract.Namespace).Get(ctx, contract.LinkName(linkID), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	var credential contract.Credential
	if json.Unmarshal(secret.Data[contract.HomeCredentialKey], &credential) != nil {
		return nil, fmt.Errorf("link %s has no credential for its home yet", linkID)
	}
	return kube.ConfigsOf(credential, endpoints), nil
}
