// Package rbac is shorthand for RBAC rules and subjects.
package rbac

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Verbs for Allow. Each ends in a space, so that they can be joined.
const (
	Read  = "get list watch "
	Write = "create update patch delete "
	// Amend is no verb of Kubernetes'. It lets a link use its other verbs on
	// objects that do not carry its label.
	Amend = "amend "
	// Report is Amend for the field status alone, where a kind has no subresource for it.
	Report = "report "
)

// ServedGroup holds resources that exist only for admission policies to ask the authorizer about.
const ServedGroup = contract.Group

// SystemAccount is the subject for a ServiceAccount in Exclave's namespace.
func SystemAccount(name string) []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: contract.Namespace, Name: name}}
}

// Allow makes a rule from verbs and resources, each separated by spaces. With
// names, it covers those objects alone.
func Allow(verbs, group, resources string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources), ResourceNames: names}
}
