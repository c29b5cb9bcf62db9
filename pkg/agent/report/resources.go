package report

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// Resource is a link's use of one resource.
type Resource struct {
	// Name is a contract.QuotaResource.
	Name      corev1.ResourceName `json:"name"`
	Requested resource.Quantity   `json:"requested"`
	// Quota is nil where the Peering sets none.
	Quota *resource.Quantity `json:"quota,omitempty"`
	// Capacity is what the virtual nodes offer the link's pods, those that run included.
	// It is nil for what no node has, such as a limit.
	Capacity *resource.Quantity `json:"capacity,omitempty"`
}

// Resources sets what is requested against a link's quota and its nodes. It lists, by name,
// CPU, memory and pods, devices, and whatever else is requested or has a quota.
func Resources(requested, quota corev1.ResourceList, nodes []*corev1.Node) []Resource {
	limits, capacity := quotaByResource(quota), corev1.ResourceList{}
	for _, node := range nodes {
		usage.Add(capacity, node.Status.Allocatable)
	}
	names := slices.Concat([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods},
		slices.Collect(maps.Keys(requested)), slices.Collect(maps.Keys(limits)))
	for name, amount := range capacity {
		if isDevice(name) && !amount.IsZero() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	var resources []Resource
	for _, name := range slices.Compact(names) {
		r := Resource{Name: name, Requested: requested[name]}
		if limit, has := limits[name]; has {
			r.Quota = &limit
		}
		if amount, has := capacity[name]; has {
			// Each node offers all of the quota.
			if r.Quota != nil && amount.Cmp(*r.Quota) > 0 {
				amount = *r.Quota
			}
			r.Capacity = &amount
		}
		resources = append(resources, r)
	}
	return resources
}

// quotaByResource returns the lowest quota on each resource that pods and claims use. It leaves
// out what only the host counts, such as Services, or the storage of one class.
func quotaByResource(quota corev1.ResourceList) corev1.ResourceList {
	limits := corev1.ResourceList{}
	for spelt, limit := range quota {
		name := contract.QuotaResource(spelt)
		if other, has := limits[name]; isCounted(name) && (!has || limit.Cmp(other) < 0) {
			limits[name] = limit
		}
	}
	return limits
}

func isCounted(name corev1.ResourceName) bool {
	common := []corev1.ResourceName{
		corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, corev1.ResourcePods,
		corev1.ResourceStorage, corev1.ResourcePersistentVolumeClaims,
	}
	return slices.Contains(common, name) || isDevice(name) ||
		strings.HasPrefix(string(name), limitPrefix) || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func isDevice(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), ".storageclass.storage.k8s.io/")
}
