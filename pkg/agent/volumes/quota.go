package volumes

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// withinQuota calls ask unless a new or larger host claim would take the link past
// its quota. The host would refuse it too, with a less clear reason.
func (k *Keeper) withinQuota(ctx context.Context, config *contract.Link, wanted *corev1.PersistentVolumeClaim, ask func() error) error {
	limited := false
	for name := range usage(nil) {
		_, has := config.Quota[name]
		limited = limited || has
	}
	if !limited {
		return ask()
	}
	k.spending.Lock()
	defer k.spending.Unlock()
	claims := []corev1.PersistentVolumeClaim{*wanted}
	for _, offload := range config.Offloads {
		list, err := k.link.Host.Client.CoreV1().PersistentVolumeClaims(offload.HostNamespace).List(ctx, metav1.ListOptions{LabelSelector: contract.LinkLabel + "=" + config.ID})
		if err != nil {
			return err
		}
		for _, claim := range list.Items {
			if claim.Namespace != wanted.Namespace || claim.Name != wanted.Name {
				claims = append(claims, claim)
			}
		}
	}
	for name, used := range usage(claims) {
		if limit, has := config.Quota[name]; has && used.Cmp(limit) > 0 {
			return link.Refuse("OverStorageQuota", "claim %s would pass the %s of %s that Peering %s allows in %s; delete a claim, or raise the quota",
				wanted.Name, &limit, name, config.Peering, config.Host.Name)
		}
	}
	return ask()
}

// usage counts claims under each name that a quota may use for them.
func usage(claims []corev1.PersistentVolumeClaim) corev1.ResourceList {
	var size resource.Quantity
	for _, claim := range claims {
		size.Add(*claim.Spec.Resources.Requests.Storage())
	}
	count := *resource.NewQuantity(int64(len(claims)), resource.DecimalSI)
	return corev1.ResourceList{
		corev1.ResourceStorage: size, corev1.ResourceRequestsStorage: size,
		corev1.ResourcePersistentVolumeClaims: count, "count/" + corev1.ResourcePersistentVolumeClaims: count,
	}
}
