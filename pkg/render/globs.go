package render

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render/builtin"
	"github.com/exclave-dev/exclave/pkg/text/glob"
)

// namespacesOf returns a policy's concrete namespaces, sorted: those that it
// names, and those in Git or in the snapshot that its globs match.
func (r *renderer) namespacesOf(p *fleet.Policy) []string {
	if names, done := r.covered[p.Name]; done {
		return names
	}
	names := slices.DeleteFunc(slices.Clone(p.Namespaces), glob.Is)
	if len(names) < len(p.Namespaces) {
		for _, name := range r.homeNamespaceNames(p.Home) {
			if !p.Covers(name) {
				continue
			}
			if mapped := p.HostNamespace(name); len(validation.IsDNS1123Label(mapped)) > 0 || glob.Reserved(mapped) {
				r.Warnf(p.Position, "OffloadPolicy %q: namespace %q stays at home, because a host cannot call it %q; rename it, or change namespaceMapping", p.Name, name, mapped)
				continue
			}
			names = append(names, name)
		}
	}
	slices.Sort(names)
	r.covered[p.Name] = slices.Compact(names)
	return r.covered[p.Name]
}

// homeNamespaceNames returns the namespaces that Git or the snapshot shows in a home.
func (r *renderer) homeNamespaceNames(home string) []string {
	names := append(namespacesIn(r.Manifests[home]), r.Live[home].Namespaces...)
	slices.Sort(names)
	return slices.Compact(names)
}

// namespacesIn returns the namespaces that manifests declare or use.
func namespacesIn(manifests []object.Object) (names []string) {
	for _, o := range manifests {
		if ref := builtin.RefOf(o); ref.Is("", "Namespace") {
			names = append(names, ref.Name)
		} else if ref.Namespace != "" {
			names = append(names, ref.Namespace)
		}
	}
	return names
}
