package nodes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// shapes groups what is free on some nodes into at most limit shapes. When that takes
// merging, a shape has the least of its nodes, and the node with most of each resource stays exact.
func shapes(free []corev1.ResourceList, whole corev1.ResourceList, limit int) []contract.Shape {
	var exact []contract.Shape
	index := map[string]int{}
	for _, list := range free {
		if list.Pods().Sign() <= 0 {
			continue
		}
		text := amountsText(list)
		if _, seen := index[text]; !seen {
			index[text], exact = len(exact), append(exact, contract.Shape{Resources: list})
		}
		exact[index[text]].Nodes++
	}
	if len(exact) <= limit {
		return exact
	}
	var kept []contract.Shape
	for _, name := range byScarcity(whole) {
		if len(kept) < limit/2 {
			most := 0
			for i := range exact {
				if amount(exact[i], name) > amount(exact[most], name) {
					most = i
				}
			}
			kept = append(kept, exact[most])
			exact = slices.Delete(exact, most, most+1)
		}
	}
	bins := []bin{newBin(exact, whole)}
	for len(kept)+len(bins) < limit {
		slices.SortStableFunc(bins, func(a, b bin) int { return cmp.Compare(b.loss, a.loss) })
		if bins[0].loss == 0 {
			break
		}
		less, more := bins[0].split()
		bins = append(bins[1:], newBin(less, whole), newBin(more, whole))
	}
	for _, b := range bins {
		kept = append(kept, b.merged)
	}
	return kept
}

// byScarcity puts devices first, then CPU and memory.
func byScarcity(whole corev1.ResourceList) []corev1.ResourceName {
	return slices.SortedFunc(maps.Keys(whole), func(a, b corev1.ResourceName) int {
		return cmp.Or(cmp.Compare(worth(b), worth(a)), cmp.Compare(a, b))
	})
}

// worth weighs the loss of a whole node's amount of a resource.
func worth(name corev1.ResourceName) float64 {
	switch {
	case isDevice(name):
		return 1000
	case name == corev1.ResourceCPU || name == corev1.ResourceMemory:
		return 10
	}
	return 1
}

func amount(shape contract.Shape, name corev1.ResourceName) float64 {
	quantity := shape.Resources[name]
	return quantity.AsApproximateFloat64()
}

// bin is shapes that would be merged into one.
type bin struct {
	shapes []contract.Shape
	merged contract.Shape
	// loss is how much merging hides of the resource worst, of which it hides most.
	loss  float64
	worst corev1.ResourceName
}

func newBin(shapes []contract.Shape, whole corev1.ResourceList) bin {
	b := bin{shapes: shapes, merged: contract.Shape{Resources: corev1.ResourceList{}}}
	for _, shape := range shapes {
		b.merged.Nodes += shape.Nodes
	}
	for _, name := range byScarcity(whole) {
		least := slices.MinFunc(shapes, func(x, y contract.Shape) int { return new(x.Resources[name]).Cmp(y.Resources[name]) })
		if quantity, has := least.Resources[name]; has {
			b.merged.Resources[name] = quantity
		}
		var hidden float64
		for _, shape := range shapes {
			hidden += float64(shape.Nodes) * (amount(shape, name) - amount(least, name))
		}
		if loss := worth(name) * hidden / amount(contract.Shape{Resources: whole}, name); loss > b.loss {
			b.loss, b.worst = loss, name
		}
	}
	return b
}

// split halves the range of the worst resource.
func (b bin) split() (less, more []contract.Shape) {
	most := slices.MaxFunc(b.shapes, func(x, y contract.Shape) int { return cmp.Compare(amount(x, b.worst), amount(y, b.worst)) })
	middle := (amount(b.merged, b.worst) + amount(most, b.worst)) / 2
	for _, shape := range b.shapes {
		if has := amount(shape, b.worst); has > middle || has == amount(most, b.worst) {
			more = append(more, shape)
		} else {
			less = append(less, shape)
		}
	}
	return less, more
}

// amountsText is the same for equal lists.
func amountsText(list corev1.ResourceList) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(list)) {
		text.WriteString(string(name) + "=" + new(list[name]).String() + " ")
	}
	return text.String()
}
