package render

import (
	"slices"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/render/link"
)

// offloads returns one offload for each namespace of a link's policies, sorted.
func (r *renderer) offloads(host *fleet.Cluster, policies []*fleet.Policy) []contract.Offload {
	covering := map[string][]*fleet.Policy{}
	for _, p := range policies {
		for _, namespace := range r.namespacesOf(p) {
			covering[namespace] = append(covering[namespace], p)
		}
	}
	var offloads []contract.Offload
	globbed := slices.DeleteFunc(slices.Clone(policies), func(p *fleet.Policy) bool { return !link.HasGlobs(p) })
	for namespace, carried := range covering {
		// A glob also covers a namespace that only another policy's naming it shows to exist.
		for _, p := range globbed {
			if !slices.Contains(carried, p) && p.Covers(namespace) {
				carried = append(carried, p)
			}
		}
		offloads = append(offloads, r.offload(host, namespace, carried))
	}
	slices.SortFunc(offloads, byNamespace)
	return offloads
}

// offload joins the policies that a link carries for one namespace, and those that take pods from them.
func (r *renderer) offload(host *fleet.Cluster, namespace string, carried []*fleet.Policy) contract.Offload {
	all := slices.Clone(carried)
	for i := 0; i < len(all); i++ {
		for _, name := range all[i].YieldsTo {
			if other := r.Fleet.Policy(name); other.Covers(namespace) && !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	slices.SortFunc(all, fleet.ByPrecedence)
	var offloads []contract.Offload
	for _, p := range all {
		if slices.Contains(carried, p) {
			offloads = append(offloads, offloadConfig(p, host, namespace))
		} else {
			offloads = append(offloads, contract.Offload{Policy: p.Name, PodSelector: p.PodSelector, Elsewhere: true})
		}
	}
	return contract.SharedOffload(offloads)
}

// namesOutright reports whether one of an offload's policies lists its namespace by name.
func (r *renderer) namesOutright(o *contract.Offload) bool {
	return slices.ContainsFunc(o.Carried(), func(one contract.Offload) bool {
		return slices.Contains(r.Fleet.Policy(one.Policy).Namespaces, o.Namespace)
	})
}
