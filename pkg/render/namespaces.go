package render

import (
	"slices"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
)

const podSecurityLabel = "pod-security.kubernetes.io/enforce"

// systemNamespace adds Exclave's own namespace, if anything generated lives in it.
func (r *renderer) systemNamespace() {
	if slices.ContainsFunc(r.Objects(), func(o object.Object) bool { return o.Generated && o.Namespace == contract.Namespace }) {
		r.ensureNamespace(metav1.ObjectMeta{Name: contract.Namespace, Labels: map[string]string{podSecurityLabel: "restricted"}})
	}
}

// homeNamespaces adds the namespaces that a policy names outright, since the
// link's rights must be bound in them. One that only a glob matches is left to
// whoever made it.
func (r *renderer) homeNamespaces(l *link.Link) {
	for _, o := range l.Offloads {
		if r.namesOutright(&o) {
			r.ensureNamespace(metav1.ObjectMeta{Name: o.Namespace})
		}
	}
}

func namespaceRef(name string) object.Ref {
	return object.Ref{APIVersion: "v1", Kind: "Namespace", Name: name}
}

func (r *renderer) ensureNamespace(meta metav1.ObjectMeta) {
	if r.Find(namespaceRef(meta.Name)) == nil {
		r.Add(&corev1.Namespace{ObjectMeta: meta})
	}
}

// mappedNamespaces adds a host's namespaces for one link, on the host's terms.
func (r *renderer) mappedNamespaces(l *link.Link) {
	for i := range l.Offloads {
		o := &l.Offloads[i]
		if r.mappedNamespace(l, o) {
			r.quota(l, o)
		}
	}
	r.grantsRecord(l)
}

// mappedNamespace reports false when another link has that name already. A Namespace
// of the host's own gets the link's labels, and the stricter of the two Pod Security levels.
func (r *renderer) mappedNamespace(l *link.Link, o *contract.Offload) bool {
	meta := l.OffloadMeta(o, "", o.HostNamespace)
	meta.Labels[podSecurityLabel] = l.Host.PodSecurity
	if l.HostShares(o.HostNamespace) {
		meta.Labels[contract.HostOwnedLabel] = "true"
		meta.Annotations = map[string]string{contract.MinimumSecurityAnnotation: l.Host.PodSecurity}
	}
	declared := r.Find(namespaceRef(o.HostNamespace))
	if declared == nil {
		r.Add(&corev1.Namespace{ObjectMeta: meta})
		return true
	}

	labels := gjson.GetBytes(declared.JSON, "metadata.labels").Map()
	if other := labels[contract.LinkLabel].Str; other != "" && declared.Generated {
		r.Errorf(r.Fleet.Policy(o.Policy).Position, "OffloadPolicy %q: namespace %q in host %q is already used by link %s; set namespaceMapping to Prefixed, or narrow its namespaces",
			o.Policy, o.HostNamespace, l.Host.Name, other)
		return false
	}
	levels := []string{"privileged", "baseline", "restricted"}
	own := labels[podSecurityLabel].Str
	switch {
	case slices.Index(levels, own) > slices.Index(levels, l.Host.PodSecurity):
		meta.Labels[podSecurityLabel] = own
	case own != "" && own != l.Host.PodSecurity:
		r.Warnf(declared.Position, "Namespace %q takes offloaded pods, so its Pod Security level is %s and not %s; change hosting.podSecurity to allow more",
			o.HostNamespace, l.Host.PodSecurity, own)
	}
	merged, err := output.WithLabels(declared.JSON, meta.Labels)
	if err == nil && own == "" && meta.Annotations != nil {
		// Git states no level, and the live namespace may have a stricter one.
		merged, err = output.WithAnnotations(merged, meta.Annotations)
	}
	if err != nil {
		r.Errorf(declared.Position, "Namespace %q: %v", o.HostNamespace, err)
		return false
	}
	// It counts as generated from here on, which keeps it from ever being pruned.
	declared.JSON, declared.Generated = merged, true
	return true
}
