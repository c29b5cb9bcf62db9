package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/text"
	"github.com/exclave-dev/exclave/pkg/text/glob"
	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

// checker resolves a fleet's links, and checks what the schema cannot: whatever
// spans fields or documents.
type checker struct {
	*loader
	fleet *Fleet

	clusterNames []string
	byLabel      map[label][]*Cluster
	// labelsSure says that every cluster and all of its labels could be read.
	labelsSure bool
	// hints counts the searches for a near name, each of which reads every name.
	hints int

	// appClusters holds the clusters of each App whose selector is as the user meant it.
	appClusters map[*App][]*Cluster
	// compiled holds what is wrong with each CEL expression.
	compiled map[string]error

	// peered holds each home's hosts, Retired ones included, with their peering.
	peered map[string]map[string]*Peering
	// unsureHomes holds the homes that may have more hosts than peered shows.
	unsureHomes map[string]bool
	homeLinks   map[string][]*Link
	policyLinks map[*Policy][]*Link
	// offloads holds each home's namespaces.
	offloads map[string]*glob.Index[offload]
	sharings []sharing
}

type label struct{ key, value string }

func newChecker(l *loader, f *Fleet) *checker {
	c := &checker{
		loader: l, fleet: f, labelsSure: !l.mayExist(kindCluster), byLabel: map[label][]*Cluster{},
		peered: map[string]map[string]*Peering{}, unsureHomes: map[string]bool{}, homeLinks: map[string][]*Link{},
		policyLinks: map[*Policy][]*Link{}, offloads: map[string]*glob.Index[offload]{},
		appClusters: map[*App][]*Cluster{}, compiled: map[string]error{},
	}
	for i := range f.Clusters {
		cluster := &f.Clusters[i]
		c.clusterNames = append(c.clusterNames, cluster.Name)
		c.labelsSure = c.labelsSure && !c.source(kindCluster, cluster.Name).lostWithin("metadata.labels")
		for key, value := range cluster.Labels {
			c.byLabel[label{key, value}] = append(c.byLabel[label{key, value}], cluster)
		}
	}
	return c
}

func (c *checker) run() {
	each(c.fleet.Clusters, c.checkCluster)
	c.checkApps()
	each(c.fleet.Peerings, c.checkPeering)
	c.resolveLinks()
	each(c.fleet.Policies, c.checkPolicy)
	each(c.fleet.Policies, c.checkPlacing)
	c.checkSharings()
	for _, home := range slices.Sorted(maps.Keys(c.homeLinks)) {
		c.checkHome(c.fleet.Cluster(home), c.homeLinks[home])
	}
	c.checkGatewayNodes()
	c.checkHostNamespaces()
	c.checkGuardrails()
	c.checkFleet()
}

func each[T any](items []T, check func(*T)) {
	for i := range items {
		check(&items[i])
	}
}

func (c *checker) source(kind, name string) *source { return c.byName[sourceKey{kind, name}] }

func (c *checker) checkFleet() {
	s := c.source(kindFleet, "")
	if s == nil && !c.mayExist(kindFleet) {
		at := text.Position{File: c.dir, Line: 1, Column: 1}
		if len(c.fleet.Clusters) > 0 {
			at.File = c.fleet.Clusters[0].Position.File
		}
		c.fail(nil, at, "there is no Fleet under %s; add one document with 'apiVersion: %s', 'kind: Fleet' and a metadata.name", c.dir, c.schema.APIVersion)
	}
	if s == nil || s.node == nil {
		return
	}
	if n := c.fleet.Notifications; n != nil {
		c.reference(s, "notifications.cluster", n.Cluster, s.at("notifications", "cluster"))
	}
	if i := slices.IndexFunc(c.fleet.Links, rendersPod); i >= 0 && c.fleet.Image == "" && s.sure("image") {
		c.fail(s, s.at(), "image is missing, and Peering %q needs pods of Exclave's; set spec.image to Exclave's image", c.fleet.Links[i].Peering)
	}
}

// rendersPod reports whether a link has an agent's pod. Whether an External
// agent needs a relay is for the renderer to say.
func rendersPod(link Link) bool { return link.AgentCluster != "" }

// reference returns the cluster that a field names, or reports that there is none.
func (c *checker) reference(s *source, field, name string, at text.Position) *Cluster {
	cluster := c.fleet.Cluster(name)
	if cluster == nil && !c.mayExist(name) {
		advice := "; add a Cluster of that name"
		if len(c.clusterNames) > 0 {
			advice += ", or name one of " + some(c.clusterNames)
		}
		c.fail(s, at, "%s %q is not a Cluster%s", field, name, cmp.Or(c.hint(name, func() []string { return c.clusterNames }), advice))
	}
	return cluster
}

func (c *checker) hint(word string, choices func() []string) string {
	c.hints++
	if c.hints > 200 {
		return ""
	}
	return spelling.Hint(word, choices())
}

// checkExpressions reports whether each condition has the values that its operator needs.
func (c *checker) checkExpressions(s *source, expressions []metav1.LabelSelectorRequirement, path ...string) bool {
	valid := true
	for i, r := range expressions {
		at := s.at(append(slices.Clip(path), "matchExpressions", strconv.Itoa(i), "operator")...)
		needsValues := r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpNotIn
		switch {
		case needsValues == (len(r.Values) > 0):
			continue
		case !s.sure(path[0]):
		case needsValues:
			c.fail(s, at, "the operator %s on %q needs values; add them, or use Exists or DoesNotExist", r.Operator, r.Key)
		default:
			c.fail(s, at, "the operator %s on %q takes no values; remove them, or use In or NotIn", r.Operator, r.Key)
		}
		valid = false
	}
	return valid
}
