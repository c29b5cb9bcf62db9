package render

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render/builtin"
	"github.com/exclave-dev/exclave/pkg/render/link"
)

// ownNamespaces returns the namespaces that Git shows this cluster to use, each with
// the evidence. The reconciler finds those that exist only in the live cluster.
func (r *renderer) ownNamespaces() map[string]string {
	own := map[string]string{metav1.NamespaceDefault: "every cluster has it"}
	for _, o := range slices.Backward(r.Manifests[r.Cluster.Name]) {
		ref := builtin.RefOf(o)
		if ref.Is("", "Namespace") {
			own[ref.Name] = "its manifests declare it at " + o.Position.String()
		} else if !onlyRestricts(ref) {
			own[ref.Namespace] = "its manifests put a " + o.Kind + " there at " + o.Position.String()
		}
	}
	return own
}

// sentBack is the evidence that this cluster offloads a namespace to a link's home, and so
// has its own use for it. One that it offloads elsewhere may only be passing through.
func (r *renderer) sentBack(l *link.Link, namespace string) string {
	for _, back := range link.From(r.Fleet, r.Cluster.Name) {
		for _, name := range back.Policies {
			if back.Host == l.Home.Name && slices.Contains(r.Fleet.Policy(name).Namespaces, namespace) {
				return "OffloadPolicy " + name + " has it at home"
			}
		}
	}
	return ""
}

// onlyRestricts is true of the kinds with which a host adds its terms to a link's namespace.
func onlyRestricts(ref object.Ref) bool {
	return ref.Is("", "ResourceQuota") || ref.Is("", "LimitRange") || ref.Is(networkingv1.GroupName, "NetworkPolicy")
}

// refuseOwnNamespaces takes from each link to this host the namespaces that are the
// host's own. A collision that Git shows whole is an error. One with a namespace that only
// the live home has is not, or anyone who can make a namespace there could stop this cluster's builds.
func (r *renderer) refuseOwnNamespaces(hosted []*link.Link) {
	if len(hosted) == 0 {
		return
	}
	own := r.ownNamespaces()
	for _, l := range hosted {
		var granted []contract.Offload
		for _, o := range l.Offloads {
			evidence := cmp.Or(own[o.HostNamespace], r.sentBack(l, o.HostNamespace))
			if evidence == "" || l.HostShares(o.HostNamespace) {
				granted = append(granted, o)
				continue
			}
			policy, report := r.Fleet.Policy(o.Policy), r.Warnf
			if r.inGit(l, &o) {
				report = r.Errorf
			}
			advice := contract.HostsOwnAdvice(l.Host.Name)
			report(policy.Position, "OffloadPolicy %q: namespace %q is the host %q's own (%s); %s", o.Policy, o.HostNamespace, l.Host.Name, evidence, advice)
			l.Refused = append(l.Refused, o)
		}
		l.Offloads = granted
	}
}

// inGit reports whether a link has a namespace by what Git says alone.
func (r *renderer) inGit(l *link.Link, o *contract.Offload) bool {
	return r.namesOutright(o) || slices.Contains(namespacesIn(r.Manifests[l.Home.Name]), o.Namespace)
}

// grantsRecord adds the host's record of a link's namespaces.
func (r *renderer) grantsRecord(l *link.Link) {
	record := contract.Grants{Version: contract.GrantsVersion, Refused: map[string]string{}}
	for _, o := range l.Offloads {
		record.Mapped = append(record.Mapped, o.HostNamespace)
	}
	slices.Sort(record.Mapped)
	for _, o := range l.Refused {
		record.Refused[o.HostNamespace] = "it is the host's own; " + contract.HostsOwnAdvice(l.Host.Name)
	}
	r.Add(&corev1.ConfigMap{
		ObjectMeta: l.Meta(contract.Namespace, contract.GrantsName(l.ID)),
		Data:       map[string]string{contract.GrantsKey: contract.ConfigText(&record)},
	})
}
