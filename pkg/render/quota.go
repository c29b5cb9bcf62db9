package render

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
)

// quota holds one mapped namespace to the whole of the Peering's quota. A
// ResourceQuota cannot span namespaces, so package confine keeps their sum within it.
func (r *renderer) quota(l *link.Link, o *contract.Offload) {
	if len(l.Quota) == 0 {
		return
	}
	hard := corev1.ResourceList{}
	for name, amount := range l.Quota {
		name = quotaName(name)
		if other, twice := hard[name]; !twice || amount.Cmp(other) < 0 {
			hard[name] = amount
		}
	}
	meta := l.OffloadMeta(o, o.HostNamespace, contract.QuotaName)
	if l.SharesQuota(o) {
		meta.Labels[contract.SharedQuotaLabel] = "true"
	}
	r.Add(&corev1.ResourceQuota{ObjectMeta: meta, Spec: corev1.ResourceQuotaSpec{Hard: hard}})

	// A quota on CPU or memory refuses a container that does not state it.
	defaults := corev1.LimitRangeItem{
		Type:           corev1.LimitTypeContainer,
		DefaultRequest: defaultsFor(hard, "10m", "16Mi", "requests.", "limits."),
		Default:        defaultsFor(hard, "1", "1Gi", "limits."),
	}
	if len(defaults.DefaultRequest) > 0 {
		r.Add(&corev1.LimitRange{
			ObjectMeta: l.OffloadMeta(o, o.HostNamespace, "exclave"),
			Spec:       corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{defaults}},
		})
	}
}

// quotaName spells a resource as a ResourceQuota does.
func quotaName(name corev1.ResourceName) corev1.ResourceName {
	text := string(name)
	spelt := strings.HasPrefix(text, "requests.") || strings.HasPrefix(text, "limits.") ||
		strings.HasPrefix(text, "count/") || strings.Contains(text, ".k8s.io/")
	requested := text == "cpu" || text == "memory" || text == "storage" || text == "ephemeral-storage" ||
		strings.HasPrefix(text, corev1.ResourceHugePagesPrefix) || strings.Contains(text, "/")
	if requested && !spelt {
		return "requests." + name
	}
	return name
}

// defaultsFor returns an amount of CPU and of memory, where a quota with one of
// the prefixes counts them, and never more than that quota.
func defaultsFor(hard corev1.ResourceList, cpu, memory string, prefixes ...corev1.ResourceName) corev1.ResourceList {
	defaults := corev1.ResourceList{}
	for name, text := range map[corev1.ResourceName]string{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory} {
		amount := resource.MustParse(text)
		for _, prefix := range prefixes {
			if most, counted := hard[prefix+name]; counted {
				if most.Cmp(amount) < 0 {
					amount = most
				}
				defaults[name] = amount
			}
		}
	}
	return defaults
}
