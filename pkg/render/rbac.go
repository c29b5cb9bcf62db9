package render

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Verbs for allow. Each ends in a space, so that they can be joined.
const (
	read  = "get list watch "
	write = "create update patch delete "
	// amend is no verb of Kubernetes'. It lets a link use its other verbs on
	// objects that do not carry its label.
	amend = "amend "
)

func systemAccount(name string) []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: contract.Namespace, Name: name}}
}

// grant adds a role and its binding under one name: cluster-wide when meta has
// no namespace. A binding's role thus never changes, which Kubernetes would refuse.
func (r *renderer) grant(meta metav1.ObjectMeta, subjects []rbacv1.Subject, rules []rbacv1.PolicyRule) {
	if len(rules) == 0 {
		return
	}
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name}
	if meta.Namespace != "" {
		r.add(&rbacv1.Role{ObjectMeta: meta, Rules: rules}, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects})
		return
	}
	role.Kind = "ClusterRole"
	r.add(&rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules}, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects})
}

// allow makes a rule from verbs and resources, each separated by spaces. With
// names, it covers those objects alone.
func allow(verbs, group, resources string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources), ResourceNames: names}
}
