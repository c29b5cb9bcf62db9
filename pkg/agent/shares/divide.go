// Package shares divides a Peering's quota among a link's namespaces, and moves it to
// the one that needs it. The host enforces the result; see contract.SharesAnnotation.
package shares

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

type key struct {
	namespace string
	resource  corev1.ResourceName
}

// division holds each share in the annotation's units.
type division map[key]int64

// favour says how much of the unused quota goes to one namespace. Its value divides what is spread over all.
type favour int64

const (
	evenly favour = 1
	mostly favour = 2
	wholly favour = math.MaxInt64
)

// divide gives each namespace what it uses, and shares out the rest of the favoured one's quota.
func divide(quotas []corev1.ResourceQuota, favoured *corev1.ResourceQuota, how favour) division {
	shares := division{}
	for _, quota := range quotas {
		for name := range quota.Spec.Hard {
			shares[key{quota.Namespace, name}] = units(name, quota.Status.Used[name])
		}
	}
	for name, hard := range favoured.Spec.Hard {
		spare := units(name, hard)
		if exact := resource.NewScaledQuantity(spare, scale(name)); exact.Cmp(hard) > 0 {
			spare-- // It was rounded up.
		}
		for _, quota := range quotas {
			spare -= shares[key{quota.Namespace, name}]
		}
		spare = max(spare, 0)
		each := spare / int64(how) / int64(len(quotas))
		for _, quota := range quotas {
			shares[key{quota.Namespace, name}] += each
		}
		shares[key{favoured.Namespace, name}] += spare - each*int64(len(quotas))
	}
	return shares
}

func scale(name corev1.ResourceName) resource.Scale {
	if strings.HasSuffix(string(name), ".cpu") {
		return resource.Milli
	}
	return 0
}

// units rounds up.
func units(name corev1.ResourceName, amount resource.Quantity) int64 {
	return amount.ScaledValue(scale(name))
}

// gains reports whether a namespace has more of anything than in an earlier division, or
// whether that one no longer fits the quota.
func (d division) gains(before division, quota *corev1.ResourceQuota) bool {
	for name := range quota.Spec.Hard {
		if k := (key{quota.Namespace, name}); d[k] > before[k] || d.total(name) < before.total(name) {
			return true
		}
	}
	return false
}

func (d division) total(name corev1.ResourceName) (sum int64) {
	for k, amount := range d {
		if k.resource == name {
			sum += amount
		}
	}
	return sum
}

func (d division) String() string {
	var entries []string
	for k, amount := range d {
		if amount > 0 {
			entries = append(entries, fmt.Sprintf(" %s:%s=%d", k.namespace, k.resource, amount))
		}
	}
	slices.Sort(entries)
	return strings.Join(entries, "")
}

// parse takes what it cannot read for a share of nothing.
func parse(text string) division {
	shares := division{}
	for entry := range strings.FieldsSeq(text) {
		name, amount, _ := strings.Cut(entry, "=")
		namespace, resource, _ := strings.Cut(name, ":")
		shares[key{namespace, corev1.ResourceName(resource)}], _ = strconv.ParseInt(amount, 10, 64)
	}
	return shares
}
