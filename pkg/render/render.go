// Package render turns a fleet and its built manifests into each cluster's
// objects: the cluster's own, and all that its links need.
//
// It does no I/O and emits names, never live values, so the same input gives
// the same bytes anywhere. What depends on a live cluster arrives as a Snapshot.
package render

import (
	"fmt"
	"slices"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// Input is all that a render reads.
type Input struct {
	Fleet *fleet.Fleet
	// Manifests holds the built manifests of the clusters that Reads names.
	Manifests map[string][]object.Object
	Live      Snapshot
}

// Snapshot holds what was read from live homes, by name. For a home that is
// missing, Git alone is used.
type Snapshot map[string]LiveHome

// LiveHome is what a render needs of one live home.
type LiveHome struct {
	// Namespaces is what globs are resolved against, beside the namespaces in Git.
	Namespaces []string
	// RBAC holds the ServiceAccounts, Roles, ClusterRoles and both kinds of
	// binding, for policies whose RBAC is from Live.
	RBAC []object.Object
}

// Reads returns the clusters whose manifests a cluster's render reads, sorted
// and with itself among them.
func Reads(f *fleet.Fleet, cluster string) []string {
	reads := []string{cluster}
	for _, l := range linksAt(f, cluster) {
		if slices.ContainsFunc(l.Policies, func(name string) bool {
			policy := f.Policy(name)
			return hasGlobs(policy) || policy.RBAC.Mirror && l.Host == cluster
		}) {
			reads = append(reads, l.Home)
		}
	}
	for _, home := range webhookHomes(f, cluster) {
		if slices.ContainsFunc(f.Policies, func(p fleet.Policy) bool { return p.Home == home.Name && hasGlobs(&p) }) {
			reads = append(reads, home.Name)
		}
	}
	slices.Sort(reads)
	return slices.Compact(reads)
}

// Cluster returns a cluster's objects, each with the fleet's label: its own
// manifests in their order, then the generated ones. It returns none when a
// problem is more than a warning.
func Cluster(in Input, name string) ([]object.Object, fleet.Problems) {
	cluster := in.Fleet.Cluster(name)
	if cluster == nil {
		return nil, fleet.Problems{{Position: in.Fleet.Position, Message: fmt.Sprintf("the fleet has no Cluster %q", name)}}
	}
	r := &renderer{
		Input:    in,
		cluster:  cluster,
		output:   newOutput(in.Fleet.Name, name),
		covered:  map[string][]string{},
		catalogs: map[catalogKey]*catalog{},
	}
	for _, manifest := range in.Manifests[name] {
		r.addManifest(manifest)
	}

	links := r.resolveLinks()
	for _, l := range links {
		r.link(l)
	}
	r.confinement(links)
	r.volumes(links)
	r.networkPolicies(links)
	r.admission()
	r.agent(links, r.webhookServer())
	r.notifications()
	r.systemNamespace()
	return r.finish(cluster.Position)
}

// renderer holds one cluster's render while it is made.
type renderer struct {
	Input
	*output
	cluster *fleet.Cluster
	// covered caches each policy's concrete namespaces, and catalogs each home's RBAC.
	covered  map[string][]string
	catalogs map[catalogKey]*catalog
}

// link adds what this cluster needs for one link, as its home, its host or the
// place of its agent.
func (r *renderer) link(l *link) {
	if r.is(l.Home.Name) {
		r.virtualNodes(l)
		r.homeNamespaces(l)
		r.homeIdentity(l)
	}
	if r.is(l.Host.Name) {
		r.mappedNamespaces(l)
		r.hostIdentity(l)
		r.mirror(l)
	}
	if r.is(l.configCluster()) {
		r.linkConfig(l)
	}
	r.streams(l)
	r.services(l)
}

func (r *renderer) is(cluster string) bool { return r.cluster.Name == cluster }
