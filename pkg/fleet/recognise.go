package fleet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/fleet/shape"
	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

var (
	// knownGroup matches the groups of projects that have kinds named like ours.
	knownGroup = regexp.MustCompile(`(^|[.-])(k8s\.io|k8s\.aws|fluxcd\.io|cattle\.io|cnpg\.io|agones\.dev|upbound\.io|crossplane\.io|` +
		`karmada\.io|liqo\.io|submariner\.io|openshift\.io|kubeblocks\.io|redpanda\.com|azure\.com|google\.com|eksctl\.io|kubesphere\.io)$`)
	ourAPIVersion = regexp.MustCompile(`(?i)apiVersion\W+exclave`)
)

// loosely returns a top-level field's text, even if its key is misspelt.
func loosely(n *document.Node, key string) string {
	for _, field := range n.Fields {
		if n.Field(key) == nil && spelling.Nearest(field.Name, []string{key}) != "" {
			return field.Value.Text
		}
	}
	return n.TextAt(key)
}

// isOurs reports whether a document is meant for Exclave, however badly it says so.
func (l *loader) isOurs(n *document.Node) bool {
	apiVersion, kindName := loosely(n, "apiVersion"), loosely(n, "kind")
	group, _, _ := strings.Cut(strings.ToLower(apiVersion), "/")
	ourGroup, _, _ := strings.Cut(l.schema.APIVersion, "/")
	if spelling.Nearest(group, []string{ourGroup}) != "" || slices.Contains(strings.Split(group, "."), "exclave") {
		return true
	}
	if apiVersion == "" && kindName == "" {
		// The lower half of a document that a stray --- cut in two.
		return n.Field("spec") != nil
	}
	i := slices.IndexFunc(l.schema.Kinds, func(kind shape.Kind) bool { return strings.EqualFold(kind.Name, kindName) })
	if i < 0 || knownGroup.MatchString(group) {
		return false
	}
	// Nobody can list every project with a kind Cluster, so the spec decides.
	balance := 0
	if spec := n.Get("spec"); spec != nil && strings.Contains(group, ".") {
		for _, field := range spec.Fields {
			if l.schema.Kinds[i].Shape.Field("spec").Shape.Field(field.Name) != nil {
				balance++
			} else {
				balance--
			}
		}
	}
	return balance >= 0
}
