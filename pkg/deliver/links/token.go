package links

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/sweep"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// tokenControllerTimeout is how long a cluster gets to fill in a token's Secret.
const tokenControllerTimeout = 5 * time.Second

// errShortLived comes with a token that works, and would not outlast a long cut.
var errShortLived = errors.New("it caps tokens, so a long cut would end the link's, and no token that lasts could be made")

// token is one of a link's account. It never expires if expires is zero.
type token struct {
	value   string
	expires time.Time
}

// newToken prefers a token that expires, which the agent replaces daily. Where the
// API server caps those, only the token of a Secret outlasts a cut.
func newToken(ctx context.Context, client kubernetes.Interface, account *corev1.ServiceAccount, linkID string) (token, error) {
	answer, err := client.CoreV1().ServiceAccounts(account.Namespace).CreateToken(ctx, account.Name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(contract.CredentialLifetime.Seconds()))},
	}, metav1.CreateOptions{})
	if err != nil {
		return token{}, err
	}
	requested := token{answer.Status.Token, answer.Status.ExpirationTimestamp.UTC()}
	if time.Until(requested.expires) > contract.LongestCut {
		return requested, nil
	}
	lasting, err := secretToken(ctx, client, account, linkID)
	if err != nil {
		// Not wrapped: that the Secret is not found says nothing of the account.
		return requested, fmt.Errorf("%w: %s", errShortLived, kube.Redact(err).Error())
	}
	return token{value: lasting}, nil
}

// secretToken has the token controller make a token. It deletes the Secret again when the account goes.
func secretToken(ctx context.Context, client kubernetes.Interface, account *corev1.ServiceAccount, linkID string) (value string, err error) {
	secrets := client.CoreV1().Secrets(account.Namespace)
	wanted := &corev1.Secret{Type: corev1.SecretTypeServiceAccountToken, ObjectMeta: metav1.ObjectMeta{
		Name:        contract.TokenSecretName(linkID),
		Labels:      map[string]string{contract.LinkLabel: linkID},
		Annotations: map[string]string{corev1.ServiceAccountNameKey: account.Name, corev1.ServiceAccountUIDKey: string(account.UID)},
	}}
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, tokenControllerTimeout, true, func(context.Context) (bool, error) {
		secret, err := secrets.Get(ctx, wanted.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			if _, err = secrets.Create(ctx, wanted, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
				err = nil
			}
		case err != nil:
		case secret.Annotations[corev1.ServiceAccountUIDKey] != string(account.UID):
			err = sweep.IgnoreGone(secrets.Delete(ctx, secret.Name, *metav1.NewPreconditionDeleteOptions(string(secret.UID))))
		default:
			value = string(secret.Data[corev1.ServiceAccountTokenKey])
		}
		return value != "", err
	})
	if wait.Interrupted(err) {
		err = fmt.Errorf("nothing fills in the Secret %s/%s; run its token controller", account.Namespace, wanted.Name)
	}
	return value, err
}
