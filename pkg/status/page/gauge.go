package page

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/pkg/status"
)

// nearlyFull is the percentage from which a gauge warns.
const nearlyFull = 90

// gauge is a link's use of one resource.
type gauge struct {
	Name corev1.ResourceName
	// Quota and Capacity are empty where there is none.
	Requested, Quota, Capacity string
	// Used is a percentage of the quota, or else of the capacity.
	Used float64
}

func gaugeOf(r status.Resource) gauge {
	g := gauge{Name: r.Name, Requested: amount(r.Name, r.Requested)}
	if r.Quota != nil {
		g.Quota = amount(r.Name, *r.Quota)
	}
	if r.Capacity != nil {
		g.Capacity = amount(r.Name, *r.Capacity)
	}
	switch limit := cmp.Or(r.Quota, r.Capacity); {
	case limit == nil, r.Requested.IsZero():
	case limit.IsZero():
		g.Used = 100
	default:
		g.Used = 100 * r.Requested.AsApproximateFloat64() / limit.AsApproximateFloat64()
	}
	return g
}

// fullest prefers a resource that has a quota, and returns nil if none has any limit.
func fullest(resources []status.Resource) (most *gauge) {
	limited := kept(resources, func(r status.Resource) bool { return r.Quota != nil })
	if len(limited) == 0 {
		limited = kept(resources, func(r status.Resource) bool { return r.Capacity != nil })
	}
	for _, g := range mapped(limited, gaugeOf) {
		if most == nil || g.Used > most.Used {
			most = &g
		}
	}
	return most
}

func (g gauge) Limit() string   { return cmp.Or(g.Quota, g.Capacity) }
func (g gauge) Percent() string { return decimal(g.Used, 0) + "%" }
func (g gauge) Width() string   { return percent(min(g.Used, 100)) }

// ShortName is "gpu" for "nvidia.com/gpu".
func (g gauge) ShortName() string { return string(g.Name[strings.LastIndex(string(g.Name), "/")+1:]) }

func (g gauge) Tone() tone {
	if g.Used >= nearlyFull {
		return warning
	}
	return moving
}

// amount writes a quantity as people read it: 1.5 for 1500m, and 1.2Gi for 1288490188.
func amount(name corev1.ResourceName, quantity resource.Quantity) string {
	n := quantity.AsApproximateFloat64()
	isBytes := strings.HasSuffix(string(name), "memory") || strings.HasSuffix(string(name), "storage") || strings.Contains(string(name), corev1.ResourceHugePagesPrefix)
	if !isBytes {
		return decimal(n, 3)
	}
	units := []string{"", "Ki", "Mi", "Gi", "Ti", "Pi"}
	for n >= 1024 && len(units) > 1 {
		n, units = n/1024, units[1:]
	}
	return decimal(n, 1) + units[0]
}
