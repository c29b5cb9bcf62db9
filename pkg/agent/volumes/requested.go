package volumes

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// Claims holds the claims that a link has made in its host, by home namespace.
type Claims map[string]*cluster.Cache[corev1.PersistentVolumeClaim]

// WatchClaims shares the controller's watches, and calls changed after each change until ctx ends.
func WatchClaims(ctx context.Context, l *link.Link, config *contract.Link, changed func()) Claims {
	claims := Claims{}
	for _, o := range config.Offloads {
		claims[o.Namespace] = cluster.Open[corev1.PersistentVolumeClaim](ctx, l.Informers, l.Host, cluster.Claims(o.HostNamespace, cluster.Selector{Labels: contract.LinkLabel + "=" + l.ID}))
		claims[o.Namespace].OnChange(ctx, func(_, _ *corev1.PersistentVolumeClaim) { changed() })
	}
	return claims
}

// Requested returns what the claims take of the quota, for each namespace that has any.
func (c Claims) Requested() map[string]corev1.ResourceList {
	requested := map[string]corev1.ResourceList{}
	for namespace, cache := range c {
		var claims []corev1.PersistentVolumeClaim
		for _, claim := range cache.List() {
			claims = append(claims, *claim)
		}
		if len(claims) == 0 {
			continue
		}
		slices.SortFunc(claims, func(a, b corev1.PersistentVolumeClaim) int { return strings.Compare(a.Name, b.Name) })
		requested[namespace] = corev1.ResourceList{}
		for name, amount := range usage(claims) {
			requested[namespace][contract.QuotaResource(name)] = amount
		}
	}
	return requested
}
