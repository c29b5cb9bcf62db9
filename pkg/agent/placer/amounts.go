package placer

import (
	"cmp"
	"maps"
	"math"

	corev1 "k8s.io/api/core/v1"
)

// amounts holds thousandths of a CPU, and units of any other resource. One is never changed once made.
type amounts map[corev1.ResourceName]int64

func amountsOf(list corev1.ResourceList) amounts {
	a := make(amounts, len(list))
	for name, quantity := range list {
		if a[name] = quantity.Value(); name == corev1.ResourceCPU || name == corev1.ResourceRequestsCPU || name == corev1.ResourceLimitsCPU {
			a[name] = quantity.MilliValue()
		}
	}
	return a
}

// plus returns a with b added a number of times, which may be negative.
func (a amounts) plus(times int, b amounts) amounts {
	sum := make(amounts, len(a))
	maps.Copy(sum, a)
	for name, amount := range b {
		sum[name] += int64(times) * amount
	}
	return sum
}

// holds returns how many times a covers the requests of a pod.
func (a amounts) holds(requests amounts) int64 {
	times := int64(math.MaxInt64)
	for name, amount := range requests {
		if amount > 0 {
			times = min(times, max(a[name], 0)/amount)
		}
	}
	return times
}

// devices adds up the extended resources, which are what a host runs out of first.
func (a amounts) devices() (sum int64) {
	for name, amount := range a {
		if name != corev1.ResourceCPU && name != corev1.ResourceMemory && name != corev1.ResourcePods && name != corev1.ResourceEphemeralStorage {
			sum += amount
		}
	}
	return sum
}

// largestFirst is the order in which pods pack best.
func largestFirst(a, b *pod) int {
	return cmp.Or(
		cmp.Compare(b.devices, a.devices),
		cmp.Compare(b.requests[corev1.ResourceCPU], a.requests[corev1.ResourceCPU]),
		cmp.Compare(b.requests[corev1.ResourceMemory], a.requests[corev1.ResourceMemory]),
		oldestFirst(a, b))
}

func oldestFirst(a, b *pod) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
}
