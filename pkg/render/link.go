package render

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// link is a link with its namespaces resolved, as its agent will read it.
type link struct {
	contract.Link
	host     *fleet.Cluster
	policies []*fleet.Policy
	// refused holds the offloads that the host keeps from the link. Only there are they missing from Offloads.
	refused []contract.Offload
	// alone is true at a home whose only nodes are this link's.
	alone bool
	// hasSiblings is true at a home that has other links.
	hasSiblings bool
}

// linksAt returns the links in which a cluster plays any part.
func linksAt(f *fleet.Fleet, cluster string) []*fleet.Link {
	var links []*fleet.Link
	for i := range f.Links {
		if l := &f.Links[i]; l.Home == cluster || l.Host == cluster || l.AgentCluster == cluster {
			links = append(links, l)
		}
	}
	return links
}

// linksFrom returns a home's links.
func linksFrom(f *fleet.Fleet, home string) []fleet.Link {
	from := func(name string) int {
		i, _ := slices.BinarySearchFunc(f.Links, name, func(l fleet.Link, name string) int { return strings.Compare(l.Home, name) })
		return i
	}
	return f.Links[from(home):from(home+"\x00")]
}

func (r *renderer) resolveLinks() []*link {
	var links []*link
	for _, l := range linksAt(r.Fleet, r.cluster.Name) {
		links = append(links, r.resolve(l))
	}
	r.refuseOwnNamespaces(r.linksToHere(links))
	own := r.linksFromHere(links)
	for _, l := range own {
		l.alone, l.hasSiblings = len(own) == 1 && !r.cluster.RunsPods, len(own) > 1
	}
	return links
}

// linksFromHere returns the links of which this cluster is the home.
func (r *renderer) linksFromHere(links []*link) []*link {
	return slices.DeleteFunc(slices.Clone(links), func(l *link) bool { return !r.is(l.Home.Name) })
}

// linksToHere returns the links of which this cluster is the host.
func (r *renderer) linksToHere(links []*link) []*link {
	return slices.DeleteFunc(slices.Clone(links), func(l *link) bool { return !r.is(l.Host.Name) })
}

// configCluster is where the link's config and its Secret are kept.
func (l *link) configCluster() string { return cmp.Or(l.Agent.Cluster, l.Home.Name) }

// meta starts an object that exists for this link alone.
func (l *link) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{contract.LinkLabel: l.ID}}
}

// offloadMeta starts an object that exists for one of the link's namespaces alone.
func (l *link) offloadMeta(o *contract.Offload, namespace, name string) metav1.ObjectMeta {
	meta := l.meta(namespace, name)
	meta.Labels[contract.NamespaceLabel] = o.Namespace
	return meta
}

// sharedMeta starts an object that the cluster's links need together.
func sharedMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{contract.SharedLabel: "true"}}
}
