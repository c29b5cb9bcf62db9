package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// ErrNotRunning is the outcome of reconcilers that were made and did not come up in time.
var ErrNotRunning = errors.New("the reconcilers are installed, and not running")

// Outcome is what became of one cluster.
type Outcome struct {
	Cluster string
	// Summary says what was done, unless Err says why it was not.
	Summary string
	Err     error
}

// Installer carries out a Plan.
type Installer struct {
	*Plan
	Dialer kube.Dialer
	// Timeout bounds the work on each cluster, and the wait for the pods.
	Timeout time.Duration
	// Wait waits until the reconcilers are available.
	Wait bool
	Log  *slog.Logger
}

// Install can be run again, to upgrade or to serve more clusters. It fails if the
// reconcilers cannot be made; any other cluster's failure is in its outcome alone.
func (in Installer) Install(ctx context.Context) ([]Outcome, error) {
	into, err := in.Dialer.Dial(ctx, kube.AddressOf(in.into))
	if err != nil {
		return nil, fmt.Errorf("cluster %s: %w", in.Into, err)
	}
	defer into.Close()
	if err := within(ctx, in.Timeout, func(ctx context.Context) error { return in.prepare(ctx, into) }); err != nil {
		return nil, fmt.Errorf("cluster %s: %w", in.Into, err)
	}

	remotes := in.Remotes()
	outcomes := make([]Outcome, len(remotes))
	inParallel(remotes, func(i int, c *fleet.Cluster) {
		err := within(ctx, in.Timeout, func(ctx context.Context) error { return in.grantAccess(ctx, into, c) })
		outcomes[i] = Outcome{Cluster: c.Name, Summary: "account " + accountName(in.Into) + " is ready", Err: err}
	})
	outcomes = append(outcomes, in.issueCredentials(ctx, into)...)

	if err := within(ctx, in.Timeout, func(ctx context.Context) error { return in.write(ctx, into, in.Into) }); err != nil {
		return outcomes, fmt.Errorf("cluster %s: %w", in.Into, err)
	}
	serving := fmt.Sprintf(", to serve %d of the fleet's %d clusters", len(in.served), len(in.Fleet.Clusters))
	deployed := Outcome{Cluster: in.Into, Summary: "2 reconcilers are installed" + serving}
	if in.Wait {
		in.Log.Info("waiting for the reconcilers to start", "cluster", in.Into)
		deployed.Summary = "2 reconcilers are running" + serving
		if err := within(ctx, in.Timeout, func(ctx context.Context) error { return awaitRollout(ctx, into) }); err != nil {
			deployed.Err = fmt.Errorf("%w: %w", ErrNotRunning, err)
		}
	}
	return append([]Outcome{deployed}, outcomes...), nil
}

// prepare checks all that can be checked before the first write, and then stores the keys and credentials.
func (in Installer) prepare(ctx context.Context, into *kube.Client) error {
	if err := in.checkSecrets(ctx, into); err != nil {
		return err
	}
	if err := in.checkStillVerifies(ctx, into); err != nil {
		return err
	}
	if err := in.claim(ctx, into, in.Into); err != nil {
		return err
	}
	if err := in.putAgeKeys(ctx, into); err != nil {
		return err
	}
	if in.copiesSourceCredentials() {
		in.Log.Info("copying the logins for sources into a Secret", "cluster", in.Into, "secret", contract.Namespace+"/"+sourceSecretName)
		if err := in.putSecret(ctx, into, sourceSecretName, in.SourceCredentials); err != nil {
			return err
		}
	}
	if !in.copiesGitCredentials() {
		return nil
	}
	in.Log.Info("copying your Git credentials into a Secret", "cluster", in.Into, "secret", contract.Namespace+"/"+gitSecretName)
	return in.putSecret(ctx, into, gitSecretName, in.GitCredentials)
}

// checkOwner refuses a cluster that goes by another name, as one reached through the wrong context does.
func checkOwner(ctx context.Context, c *kube.Client, fleetName, name string) error {
	want := state.Owner(fleetName, name)
	record, err := state.Read(ctx, c)
	if err != nil {
		return err
	}
	if record.Owner == "" {
		deployment, err := c.AppsV1().Deployments(contract.Namespace).Get(ctx, reconcilerName, metav1.GetOptions{})
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		record.Owner = deployment.Annotations[ownerAnnotation]
	}
	if record.Owner != "" && record.Owner != want {
		return fmt.Errorf("it belongs to %s, not to %s; check its kubeconfig context, or take it over with `exclave apply --adopt`", record.Owner, want)
	}
	return nil
}

// checkSecrets looks for the Secrets that are the user's to make. Pods cannot start without those that flags name.
func (in Installer) checkSecrets(ctx context.Context, into *kube.Client) error {
	get := func(namespace, name string) (*corev1.Secret, error) {
		return into.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	}
	for _, name := range []string{in.GitSecret, in.SourceSecret, in.WebhookSecret, in.UISecret} {
		if name == "" {
			continue
		}
		switch secret, err := get(contract.Namespace, name); {
		case apierrors.IsNotFound(err):
			return fmt.Errorf("there is no Secret %s in the namespace %s; create both first", name, contract.Namespace)
		case err != nil:
			return err
		case (name == in.WebhookSecret || name == in.UISecret) && len(secret.Data[tokenKey]) == 0:
			return fmt.Errorf("the Secret %s/%s has no key %q", contract.Namespace, name, tokenKey)
		case name == in.UISecret && len(bytes.TrimSpace(secret.Data[tokenKey])) < contract.ShortestUIToken:
			return fmt.Errorf("the token in the Secret %s/%s must have at least %d characters", contract.Namespace, name, contract.ShortestUIToken)
		}
	}
	for _, name := range in.Fleet.ImagePullSecrets {
		if _, err := get(contract.Namespace, name); apierrors.IsNotFound(err) {
			in.Log.Warn("an image pull secret is missing; create it", "cluster", in.Into, "secret", contract.Namespace+"/"+name)
		}
	}
	for _, c := range in.served {
		if key := c.KubeconfigSecret; key != nil {
			if _, err := get(key.Namespace, key.Name); apierrors.IsNotFound(err) {
				in.Log.Warn("its kubeconfigSecret is missing, so it cannot be reached yet", "cluster", c.Name, "secret", key.Namespace+"/"+key.Name)
			}
		}
	}
	return nil
}
