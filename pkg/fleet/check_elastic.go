package fleet

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// checkElastic checks a Peering's nodes.elastic, and that of each pool.
func (c *checker) checkElastic(s *source, nodes *Nodes) {
	if !s.sure("nodes") {
		return
	}
	switch at := s.at("nodes", "elastic"); {
	case nodes.Elastic == nil:
	case nodes.Mode == NodesPerNode:
		c.fail(s, at, "nodes.elastic cannot work when nodes.mode is PerNode, which shows only the nodes that exist; set the mode to Aggregate or Pool, or remove it")
	case nodes.Mode == NodesPool:
		c.fail(s, at, "nodes.elastic has no effect when nodes.mode is Pool; move it into each pool that scales")
	default:
		c.checkGrowth(s, nodes.Elastic, []*Selector{nodes.Selector}, "nodes.elastic", "nodes", "elastic")
	}
	for i, pool := range nodes.Pools {
		if pool.Elastic != nil {
			c.checkGrowth(s, pool.Elastic, []*Selector{nodes.Selector, &pool.Selector}, "pool "+strconv.Quote(pool.Name)+": elastic", "nodes", "pools", strconv.Itoa(i), "elastic")
		}
	}
}

func (c *checker) checkGrowth(s *source, elastic *Elastic, selectors []*Selector, field string, path ...string) {
	capacity, at := elastic.NodeCapacity, s.at(under(path, "nodeCapacity")...)
	if slices.ContainsFunc(selectors, func(selector *Selector) bool { return selector != nil && len(selector.Names) > 0 }) {
		c.warn(s, s.at(path...), "%s is for nodes that are picked by name, and an autoscaler makes up the names of new ones; select them by a label", field)
	}
	if len(capacity) == 0 {
		c.fail(s, at, "%s.nodeCapacity is empty; say what one new node can give, such as {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8}", field)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(capacity)) {
		text, quantity, at := string(name), capacity[name], s.at(under(path, "nodeCapacity", string(name))...)
		device := strings.Contains(text, "/")
		switch {
		case strings.HasPrefix(text, "requests.") || strings.HasPrefix(text, "limits."):
			_, plain, _ := strings.Cut(text, ".")
			c.fail(s, at, "%s.nodeCapacity %q is spelt as in a quota; write %q", field, text, plain)
		case !device && !slices.Contains([]string{"cpu", "memory", "pods", "ephemeral-storage"}, text) && !strings.HasPrefix(text, corev1.ResourceHugePagesPrefix):
			c.fail(s, at, "%s.nodeCapacity %q is no resource of a node; use cpu, memory, pods, ephemeral-storage, hugepages-SIZE, or a device's full name such as nvidia.com/gpu", field, text)
		case quantity.IsZero():
			c.fail(s, at, "%s.nodeCapacity gives a node no %s; give an amount above zero, or leave it out", field, text)
		case (device || name == corev1.ResourcePods) && quantity.MilliValue()%1000 != 0:
			c.fail(s, at, "%s.nodeCapacity has %s of %s; give a whole number", field, &quantity, text)
		case quantity.AsApproximateFloat64()*float64(elastic.MaxNodes) > mostOfAResource:
			c.fail(s, at, "%s.nodeCapacity has more %s, over all its maxNodes, than a scheduler can count; give what one node has", field, text)
		}
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if _, stated := capacity[name]; !stated {
			c.warn(s, at, "%s.nodeCapacity has no %s, so no node is added for a pod that requests any; add it", field, name)
		}
	}
}

// mostOfAResource fits an int64 in thousandths.
const mostOfAResource = 9e15
