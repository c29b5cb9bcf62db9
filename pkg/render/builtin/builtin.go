// Package builtin knows what Kubernetes serves before anything is installed.
package builtin

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/object"
)

// The tables are read from a real API server and controller manager, by a test
// that fails when they differ and rewrites them when asked to.
//
//go:generate go test ../../../test/integration/render -count=1 -run TestBuiltinTablesAreCurrent -update
var (
	//go:embed resources.json
	resourcesJSON []byte
	//go:embed clusterroles.json
	clusterRolesJSON []byte
)

type discovery struct {
	resources  map[string][]string
	namespaced map[schema.GroupKind]bool
}

var served = sync.OnceValue(func() discovery {
	var rows []struct {
		Group, Resource string
		// Kind is empty for a subresource.
		Kind       string
		Namespaced bool
	}
	mustDecode(resourcesJSON, &rows)
	api := discovery{resources: map[string][]string{}, namespaced: map[schema.GroupKind]bool{}}
	for _, row := range rows {
		api.resources[row.Group] = append(api.resources[row.Group], row.Resource)
		if row.Kind != "" {
			api.namespaced[schema.GroupKind{Group: row.Group, Kind: row.Kind}] = row.Namespaced
		}
	}
	return api
})

// ClusterRoles returns the ClusterRoles that no repository holds, such as view.
func ClusterRoles() []rbacv1.ClusterRole { return clusterRoles() }

var clusterRoles = sync.OnceValue(func() []rbacv1.ClusterRole {
	var roles []rbacv1.ClusterRole
	mustDecode(clusterRolesJSON, &roles)
	return roles
})

// Resources lists each API group's resources and subresources.
func Resources() map[string][]string { return served().resources }

// RefOf names an object as a cluster will: a built-in kind has a namespace only if its
// scope calls for one. A custom kind's scope is unknown, so it keeps what it states.
func RefOf(o object.Object) object.Ref {
	ref := o.Ref()
	switch namespaced, known := served().namespaced[ref.GVK().GroupKind()]; {
	case known && namespaced:
		ref.Namespace = cmp.Or(ref.Namespace, metav1.NamespaceDefault)
	case known:
		ref.Namespace = ""
	}
	return ref
}

func mustDecode[T any](table []byte, into *T) {
	if err := json.Unmarshal(table, into); err != nil {
		panic(err)
	}
}
