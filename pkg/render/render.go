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
	"github.com/exclave-dev/exclave/pkg/render/confine"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/mirror"
	"github.com/exclave-dev/exclave/pkg/render/output"
	"github.com/exclave-dev/exclave/pkg/render/rights"
	"github.com/exclave-dev/exclave/pkg/render/workloads"
)

// Input is all that a render reads.
type Input struct {
	Fleet *fleet.Fleet
	// Manifests holds the built manifests of the clusters that Reads names, with the objects of their Apps.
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

func (s Snapshot) rbac() map[string][]object.Object {
	byHome := make(map[string][]object.Object, len(s))
	for name, home := range s {
		byHome[name] = home.RBAC
	}
	return byHome
}

// Reads returns the clusters whose manifests a cluster's render reads, sorted
// and with itself among them.
func Reads(f *fleet.Fleet, cluster string) []string {
	reads := append(homesRead(f, cluster), cluster)
	slices.Sort(reads)
	return slices.Compact(reads)
}

// HomesMirrored returns the homes whose rights a cluster mirrors from Git.
// Rights that a policy reads from the live home come from Git only while live lacks that home.
func HomesMirrored(f *fleet.Fleet, cluster string, live Snapshot) (homes []string) {
	for _, l := range link.At(f, cluster) {
		_, seen := live[l.Home]
		if slices.ContainsFunc(l.Policies, func(name string) bool {
			policy := f.Policy(name)
			return policy.RBAC.Mirror && l.Host == cluster && (policy.RBAC.From == fleet.RBACFromGit || !seen)
		}) {
			homes = append(homes, l.Home)
		}
	}
	return homes
}

// homesRead returns the homes from whose manifests a cluster takes namespaces or rights. It may be one itself.
func homesRead(f *fleet.Fleet, cluster string) []string {
	reads := HomesMirrored(f, cluster, nil)
	for _, l := range link.At(f, cluster) {
		if slices.ContainsFunc(l.Policies, func(name string) bool { return link.HasGlobs(f.Policy(name)) }) {
			reads = append(reads, l.Home)
		}
	}
	for _, home := range webhookHomes(f, cluster) {
		if slices.ContainsFunc(f.Policies, func(p fleet.Policy) bool { return p.Home == home.Name && link.HasGlobs(&p) }) {
			reads = append(reads, home.Name)
		}
	}
	return reads
}

// Cluster returns a cluster's objects, each with the fleet's label: its own
// manifests in their order, then the generated ones. It returns none when a
// problem is more than a warning.
func Cluster(in Input, name string) ([]object.Object, fleet.Problems) {
	cluster := in.Fleet.Cluster(name)
	if cluster == nil {
		return nil, fleet.Problems{{Position: in.Fleet.Position, Message: fmt.Sprintf("the fleet has no Cluster %q", name)}}
	}
	out := output.New(in.Fleet, cluster)
	r := &renderer{
		Set:       out,
		Manifests: in.Manifests,
		Live:      in.Live,
		mirror:    mirror.New(out, in.Manifests, in.Live.rbac()),
		covered:   map[string][]string{},
	}
	r.AddManifests(in.Manifests[name])

	links := r.resolveLinks()
	for _, l := range links {
		r.link(l)
	}
	confine.Links(out, links)
	r.storageClass(links)
	r.priorityClass(links)
	r.networkPolicies(links)
	r.admission()
	workloads.Agent(out, links, r.webhookServer())
	workloads.Gateways(out, links)
	r.notifications()
	r.systemNamespace()
	return r.Finish()
}

// renderer holds one cluster's render while it is made.
type renderer struct {
	*output.Set
	Manifests map[string][]object.Object
	Live      Snapshot
	mirror    *mirror.Renderer
	// covered caches each policy's concrete namespaces.
	covered map[string][]string
}

// link adds what this cluster needs for one link, as its home, its host or the
// place of its agent.
func (r *renderer) link(l *link.Link) {
	if r.Is(l.Home.Name) {
		r.virtualNodes(l)
		r.homeNamespaces(l)
		rights.AtHome(r.Set, l)
	}
	if r.Is(l.Host.Name) {
		r.mappedNamespaces(l)
		rights.InHost(r.Set, l)
		r.mirror.Link(l)
	}
	if r.Is(l.ConfigCluster()) {
		r.linkConfig(l)
	}
	workloads.Streams(r.Set, l)
	r.services(l)
}
