package mirror

import (
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/builtin"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// limit says that on a resource, a mirror may grant these verbs and no others.
// The resource "*" stands for the whole group.
type limit struct {
	group, resource string
	verbs           []string
}

// limits are a host's terms. For one resource, the first that names it holds.
type limits []limit

const (
	none = ""
	// ordinary leaves out the verbs that borrow rights: bind, escalate, impersonate, use and the like.
	ordinary = rbac.Read + rbac.Write + "deletecollection"
)

func only(verbs, group, resources string) limits {
	var ls limits
	for resource := range strings.FieldsSeq(resources) {
		ls = append(ls, limit{group, resource, strings.Fields(verbs)})
	}
	return ls
}

// namespaceLimits keep a pod in a mapped namespace from changing the terms on which it runs.
func namespaceLimits(access contract.APIAccess) limits {
	ls := slices.Concat(
		// Pod Security is a label on the namespace.
		only(rbac.Read, "", "namespaces namespaces/status namespaces/finalize"),
		// A quota does not count a pod whose status says that it has ended.
		only(rbac.Read, "", "resourcequotas resourcequotas/status limitranges pods/status pods/binding bindings"),
		only(rbac.Read, rbacv1.GroupName, "roles rolebindings clusterroles clusterrolebindings"),
		only(rbac.Read, "networking.k8s.io", "networkpolicies"),
		// The namespace may hold accounts of the host's own.
		only(rbac.Read, "", "serviceaccounts/token"),
		only(ordinary, "", "serviceaccounts"),
		// OpenShift has its own spelling of most of the above.
		only(rbac.Read, "authorization.openshift.io", "roles rolebindings rolebindingrestrictions clusterroles clusterrolebindings"),
		only(rbac.Read, "project.openshift.io", "projects"),
		only(rbac.Read, "quota.openshift.io", "clusterresourcequotas"),
		only(rbac.Read, "security.openshift.io", "securitycontextconstraints"),
	)
	if access == contract.APIAccessHome {
		// Its Secrets hold tokens for the home, which they do not at home.
		ls = append(ls, only(none, "", "secrets")...)
	}
	return ls
}

// clusterLimits hold for a role that a host lets be bound cluster-wide. Of what
// is built in, that is reading: nearly any write, a Secret, or a way into
// somebody's pod would lead to the link's own credentials or out of its limits.
func clusterLimits() limits {
	ls := slices.Concat(
		only(none, "", "secrets nodes/proxy pods/attach pods/exec pods/portforward pods/proxy services/proxy serviceaccounts/token"),
		only(ordinary, "", "events"),
		only(ordinary, "events.k8s.io", "events"),
		only(ordinary, "authentication.k8s.io", "tokenreviews selfsubjectreviews"),
		only(ordinary, "authorization.k8s.io", "*"),
		only(none, "oauth.openshift.io", "*"),
		only(rbac.Read, "user.openshift.io", "*"),
		only(rbac.Read, "apps.openshift.io", "*"),
		only(rbac.Read, "build.openshift.io", "*"),
		only(rbac.Read, "config.openshift.io", "*"),
		only(rbac.Read, "operator.openshift.io", "*"),
		only(rbac.Read, "machineconfiguration.openshift.io", "*"),
		only(none, rbac.ServedGroup, "*"),
		// These are built in, but not served by default.
		only(rbac.Read, "internal.apiserver.k8s.io", "*"),
		only(rbac.Read, "storagemigration.k8s.io", "*"),
	)
	for _, group := range slices.Sorted(maps.Keys(builtin.Resources())) {
		ls = append(ls, only(rbac.Read, group, "*")...)
	}
	return append(ls, namespaceLimits(contract.APIAccessHost)...)
}

// permitted returns the verbs that may be granted on all that a rule's group and
// resource cover, either of which may hold a wildcard, and false when any may.
func (ls limits) permitted(group, resource string) (verbs []string, limited bool) {
	for _, l := range ls {
		if group != "*" && group != l.group || l.resource != "*" && !coversResource(resource, l.resource) {
			continue
		}
		if !limited {
			verbs, limited = l.verbs, true
		}
		if !isPattern(group) && !isPattern(resource) {
			break
		}
		verbs = slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool { return !slices.Contains(l.verbs, verb) })
	}
	return verbs, limited
}

func isPattern(s string) bool { return s == "*" || strings.HasPrefix(s, "*/") }

// coversResource matches as RBAC does: by name, by "*", or by "*/subresource".
func coversResource(pattern, resource string) bool {
	_, subresource, has := strings.Cut(resource, "/")
	return pattern == "*" || pattern == resource || has && pattern == "*/"+subresource
}
