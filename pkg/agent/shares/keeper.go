package shares

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// Keeper moves one link's quota between its namespaces.
type Keeper struct {
	link *link.Link

	mu sync.Mutex
	// raised holds when each namespace last got more.
	raised map[string]time.Time
}

// New returns a link's keeper, which from then on answers the host's refusals for lack of a share.
func New(l *link.Link) *Keeper {
	k := &Keeper{link: l, raised: map[string]time.Time{}}
	l.Host.OnForbidden(k.remedy)
	return k
}

// Run gives each new namespace a share, for the pods that accounts make there under mirrored RBAC.
func (k *Keeper) Run(ctx context.Context, l *link.Link) error {
	return l.Grants.Each(ctx, func(ctx context.Context, grants *contract.Grants) error {
		if grants == nil || len(grants.Mapped) < 2 || len(l.Config().Quota) == 0 {
			return nil
		}
		l.Host.AwaitUp(ctx)
		k.mu.Lock()
		defer k.mu.Unlock()
		quotas, account, err := k.read(ctx)
		if err != nil {
			return err
		}
		written := account.Annotations[contract.SharesAnnotation]
		if at := slices.IndexFunc(quotas, func(q corev1.ResourceQuota) bool { return !strings.Contains(written, " "+q.Namespace+":") }); at >= 0 {
			return k.write(ctx, account, divide(quotas, &quotas[at], evenly))
		}
		return nil
	})
}

// remedy reports whether a write that the host has refused is worth sending again.
func (k *Keeper) remedy(ctx context.Context, namespace, message string, sent time.Time, attempt int) bool {
	const attempts, modestAttempts = 5, 2
	if attempt >= attempts || !strings.Contains(message, contract.OverShare) {
		return false
	}
	how := mostly
	if attempt >= modestAttempts {
		how = wholly
	}
	if err := k.raise(ctx, namespace, sent, how); err != nil && ctx.Err() == nil {
		k.link.Log.Debug("cannot move quota to a namespace", "namespace", namespace, "error", err)
	}
	return true
}

func (k *Keeper) raise(ctx context.Context, namespace string, refusedAt time.Time, how favour) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.raised[namespace].After(refusedAt) {
		return nil // One raise serves a burst.
	}
	quotas, account, err := k.read(ctx)
	at := slices.IndexFunc(quotas, func(q corev1.ResourceQuota) bool { return q.Namespace == namespace })
	if err != nil || at < 0 {
		return err
	}
	if next := divide(quotas, &quotas[at], how); next.gains(parse(account.Annotations[contract.SharesAnnotation]), &quotas[at]) {
		if err := k.write(ctx, account, next); err != nil {
			return err
		}
		k.raised[namespace] = time.Now()
	}
	return nil
}

// read returns the ResourceQuotas that are held to shares, and the account that carries those.
func (k *Keeper) read(ctx context.Context) ([]corev1.ResourceQuota, *corev1.ServiceAccount, error) {
	host := k.link.Host.Client.CoreV1()
	var quotas []corev1.ResourceQuota
	if grants, _ := k.link.Grants.Get(); grants != nil {
		for _, namespace := range slices.Concat(grants.Mapped, grants.Leaving) {
			quota, err := host.ResourceQuotas(namespace).Get(ctx, contract.QuotaName, metav1.GetOptions{})
			if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
				return nil, nil, err
			}
			if err == nil && quota.Labels[contract.SharedQuotaLabel] != "" {
				quotas = append(quotas, *quota)
			}
		}
	}
	account, err := host.ServiceAccounts(contract.Namespace).Get(ctx, contract.TermName(k.link.ID), metav1.GetOptions{})
	return quotas, account, err
}

func (k *Keeper) write(ctx context.Context, account *corev1.ServiceAccount, shares division) error {
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:%q}}}`, account.ResourceVersion, contract.SharesAnnotation, shares)
	_, err := k.link.Host.Client.CoreV1().ServiceAccounts(account.Namespace).Patch(ctx, account.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
