package explain

import (
	"maps"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// groups splits items by a key, in the order in which the keys first occur.
func groups[T any, K comparable](items []T, key func(T) K) [][]T {
	var all [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k] = len(all)
			all = append(all, nil)
		}
		all[index[k]] = append(all[index[k]], item)
	}
	return all
}

// distinct returns each text that the items give, once and in order.
func distinct[T any](items []T, text func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func namesOf(clusters []*fleet.Cluster) []string {
	return distinct(clusters, func(c *fleet.Cluster) string { return c.Name })
}

// boxFor says of some clusters what is true of them all.
func boxFor(clusters []*fleet.Cluster) box {
	b := box{title: clusters[0].Name}
	if len(clusters) > 1 {
		names := namesOf(clusters)
		if len(names) > mostSingleClusters {
			names = append(names[:2], "...", names[len(names)-1])
		}
		b.title, b.lines = phrase.Count(len(clusters), "cluster"), []string{strings.Join(names, ", ")}
	}
	labels, shared := maps.Clone(clusters[0].Labels), traits(clusters[0])
	b.muted = true
	for _, c := range clusters {
		maps.DeleteFunc(labels, func(key, value string) bool { own, has := c.Labels[key]; return !has || own != value })
		shared = slices.DeleteFunc(shared, func(trait string) bool { return !slices.Contains(traits(c), trait) })
		b.muted = b.muted && c.State != fleet.Active
	}
	if len(labels) > 0 {
		b.lines = append(b.lines, some(pairs(labels)))
	}
	if len(shared) > 0 {
		b.lines = append(b.lines, strings.Join(shared, ", "))
	}
	return b
}

func pairs(labels map[string]string) []string {
	return distinct(slices.Collect(maps.Keys(labels)), func(key string) string { return key + "=" + labels[key] })
}

// traits lists how a cluster differs from an ordinary one.
func traits(c *fleet.Cluster) []string {
	var all []string
	if c.State != fleet.Active {
		all = append(all, string(c.State))
	}
	if !c.RunsPods {
		all = append(all, "runs no pods")
	}
	if c.Delivery == fleet.Pull {
		all = append(all, "Pull")
	}
	if c.Suspend {
		all = append(all, "suspended")
	}
	return all
}
