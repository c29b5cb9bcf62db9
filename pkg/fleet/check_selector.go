package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// checkSelector checks a selector of clusters, and reports whether it is as the user meant it.
func (c *checker) checkSelector(s *source, selector *Selector, path ...string) bool {
	if selector == nil {
		return s.sure(path[0])
	}
	sure := c.checkExpressions(s, selector.MatchExpressions, path...) && s.sure(path[0])
	for i, name := range selector.Names {
		sure = c.reference(s, path[len(path)-1]+".names", name, s.at(under(path, "names", strconv.Itoa(i))...)) != nil && sure
	}
	return sure
}

// picksAll reports whether a selector can pick no cluster that could not be read.
func (c *checker) picksAll(selector *Selector) bool {
	if selector == nil || c.labelsSure {
		return true
	}
	byLabels := len(selector.MatchLabels)+len(selector.MatchExpressions) > 0
	return len(selector.Names) > 0 && !byLabels && !slices.ContainsFunc(selector.Names, func(name string) bool { return c.fleet.Cluster(name) == nil })
}

// breaks reports whether a cluster is known not to match a selector.
func (c *checker) breaks(selector *Selector, cluster *Cluster) bool {
	return !selector.Matches(cluster.Name, cluster.Labels) && !c.source(kindCluster, cluster.Name).lostWithin("metadata.labels")
}

// pick returns the clusters that a selector matches, by name. It looks at the
// fewest that it can, so that many small selectors cost no more than one large one.
func (c *checker) pick(selector *Selector) []*Cluster {
	var candidates []*Cluster
	narrowed := len(selector.Names) > 0
	for _, name := range slices.Compact(slices.Sorted(slices.Values(selector.Names))) {
		if cluster := c.fleet.Cluster(name); cluster != nil {
			candidates = append(candidates, cluster)
		}
	}
	for key, value := range selector.MatchLabels {
		if labelled := c.byLabel[label{key, value}]; len(selector.Names) == 0 && (!narrowed || len(labelled) < len(candidates)) {
			candidates, narrowed = labelled, true
		}
	}
	if !narrowed {
		each(c.fleet.Clusters, func(cluster *Cluster) { candidates = append(candidates, cluster) })
	}
	byLabels := Selector{MatchLabels: selector.MatchLabels, MatchExpressions: selector.MatchExpressions}
	return slices.DeleteFunc(slices.Clone(candidates), func(cluster *Cluster) bool { return !byLabels.Matches(cluster.Name, cluster.Labels) })
}

// whyNothing finds a label that a selector asks for and no cluster has.
func (c *checker) whyNothing(selector *Selector) string {
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		wanted := label{key, selector.MatchLabels[key]}
		if c.byLabel[wanted] != nil {
			continue
		}
		hint := c.hint(wanted.String(), func() []string {
			var all []string
			for have := range c.byLabel {
				// A label that differs in both parts is another label.
				if have.key == wanted.key || have.value == wanted.value {
					all = append(all, have.String())
				}
			}
			slices.Sort(all)
			return all
		})
		return fmt.Sprintf("no Cluster has the label %s%s", wanted, hint)
	}
	return "check it against the Clusters' labels"
}

func (l label) String() string { return l.key + "=" + l.value }
