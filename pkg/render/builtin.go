package render

import (
	_ "embed"
	"encoding/json"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The tables are read from a real API server and controller manager, by a test
// that fails when they differ and rewrites them when asked to.
//
//go:generate go test ../../test/integration/render -count=1 -run TestBuiltinTablesAreCurrent -update
var (
	//go:embed builtin/resources.json
	resourcesJSON []byte
	//go:embed builtin/clusterroles.json
	clusterRolesJSON []byte
)

// builtinAPI is what Kubernetes serves before anything is installed.
type builtinAPI struct {
	// resources lists each group's resources and subresources.
	resources  map[string][]string
	namespaced map[schema.GroupKind]bool
}

var builtin = sync.OnceValue(func() builtinAPI {
	var rows []struct {
		Group, Resource string
		// Kind is empty for a subresource.
		Kind       string
		Namespaced bool
	}
	must(json.Unmarshal(resourcesJSON, &rows))
	api := builtinAPI{resources: map[string][]string{}, namespaced: map[schema.GroupKind]bool{}}
	for _, row := range rows {
		api.resources[row.Group] = append(api.resources[row.Group], row.Resource)
		if row.Kind != "" {
			api.namespaced[schema.GroupKind{Group: row.Group, Kind: row.Kind}] = row.Namespaced
		}
	}
	return api
})

// builtinRoles are the ClusterRoles that no repository holds, such as view.
var builtinRoles = sync.OnceValue(func() []rbacv1.ClusterRole {
	var roles []rbacv1.ClusterRole
	must(json.Unmarshal(clusterRolesJSON, &roles))
	return roles
})
