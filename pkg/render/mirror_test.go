package render_test

import (
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/rendered"
)

// rbac takes "KIND NAMESPACE/NAME FIELDS" for each object.
func rbac(objects ...string) string {
	for i, o := range objects {
		words := strings.SplitN(o, " ", 3)
		namespace, name, _ := strings.Cut(words[1], "/")
		objects[i] = "{apiVersion: rbac.authorization.k8s.io/v1, kind: " + words[0] + ", metadata: {namespace: '" + namespace + "', name: " + name + "}, " + words[2] + "}"
	}
	return strings.Join(objects, "\n---\n")
}

func toTill(kind, role string) string {
	return "roleRef: {kind: " + kind + ", name: " + role + "}, subjects: [{kind: ServiceAccount, namespace: shop, name: till}]"
}

// What a mirror allows is judged by real API servers in test/integration/render.
// These cases cover what it is called, and what its warnings say.
func TestMirror(t *testing.T) {
	const mirrored = `policies: p: spec: apiAccess: "Host"` + "\n"
	const readPods = "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"
	home := func(objects ...string) map[string]string { return map[string]string{"home": rbac(objects...)} }

	runAll(t, []scenario{{
		name: "rules are copied, not references", cue: mirrored, cluster: "host",
		manifests: home("ClusterRole /reader "+readPods, "RoleBinding shop/b "+toTill("ClusterRole", "reader")),
		want: map[string]string{
			"Role shop/exclave-mirror:b rules":               `[{"apiGroups":[""],"resources":["pods"],"verbs":["get"]}]`,
			"RoleBinding shop/exclave-mirror:b roleRef.name": `"exclave-mirror:b"`, "ServiceAccount shop/exclave-default": "yes",
		},
	}, {
		name: "nothing is mirrored unless asked", cluster: "host", manifests: home("RoleBinding shop/b " + toTill("ClusterRole", "view")),
		want: map[string]string{"Role shop/exclave-mirror:b": ""},
	}, {
		name: "a role that Git lacks", cue: mirrored, cluster: "host", manifests: home("RoleBinding shop/b " + toTill("ClusterRole", "from-helm")),
		want:     map[string]string{"RoleBinding shop/exclave-mirror:b": ""},
		problems: []string{`manifests.yaml:1:1: warning: RoleBinding "shop/b" is not mirrored, because the home's manifests have no ClusterRole "from-helm"`},
	}, {
		name: "a right in a namespace that stays at home", cue: mirrored, cluster: "host", manifests: home("RoleBinding bank/b " + toTill("ClusterRole", "view")),
		problems: []string{`namespace "bank" is not offloaded`},
	}, {
		name: "a malformed role", cue: mirrored, cluster: "host", manifests: home("Role shop/r rules: all"),
		problems: []string{`Role "shop/r" is not mirrored, because it is malformed`},
	}, {
		name: "what lifts limits is left out", cue: mirrored, cluster: "host",
		manifests: home("Role shop/r rules: [{apiGroups: [''], resources: [namespaces, pods], verbs: [get, patch]}]", "RoleBinding shop/b "+toTill("Role", "r")),
		want:      map[string]string{"Role shop/exclave-mirror:b rules.#.[resources,verbs]": `[[["namespaces"],["get"]],[["pods"],["get","patch"]]]`},
		problems:  []string{"left out in the mapped namespaces: patch on namespaces"},
	}, {
		name: "wildcards that lift nothing stay", cue: mirrored, cluster: "host",
		manifests: home("Role shop/r rules: [{apiGroups: ['*'], resources: ['*'], verbs: [get]}, {apiGroups: ['*'], resources: [widgets], verbs: ['*']}]", "RoleBinding shop/b "+toTill("Role", "r")),
		want:      map[string]string{"Role shop/exclave-mirror:b rules.#.[apiGroups,resources,verbs]": `[[["*"],["*"],["get"]],[["*"],["widgets"],["*"]]]`},
	}, {
		name: "making pods under a quota that spans namespaces", cluster: "host",
		cue: mirrored + `policies: p: spec: namespaces: ["shop", "bank"], peerings: p: spec: quota: cpu: 4`,
		manifests: home("Role shop/r rules: [{apiGroups: [batch], resources: [jobs], verbs: [create]}]",
			"RoleBinding shop/b "+toTill("Role", "r"), "RoleBinding shop/v "+toTill("ClusterRole", "view")),
		problems: []string{`RoleBinding "shop/b" lets pods be made directly in a host`},
	}, {
		name: "the home's tokens are not readable", cue: `policies: p: spec: rbac: mirror: true`, cluster: "host",
		manifests: home("Role shop/r rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]", "RoleBinding shop/b "+toTill("Role", "r")),
		want:      map[string]string{"Role shop/exclave-mirror:b": ""},
		problems:  []string{"get on secrets"},
	}, {
		name: "cluster-wide where the host allows it", cue: mirrored + `clusters: host: spec: hosting: clusterRoles: ["reader"]`, cluster: "host",
		manifests: home(
			"ClusterRole /reader rules: [{apiGroups: [''], resources: [nodes, secrets], verbs: [get]}, {nonResourceURLs: [/metrics], verbs: ['*']}]",
			"ClusterRoleBinding /b "+toTill("ClusterRole", "reader")),
		want: map[string]string{
			"ClusterRole /exclave-cluster-mirror:b:home-to-host rules": `[{"apiGroups":[""],"resources":["nodes"],"verbs":["get"]},{"nonResourceURLs":["/metrics"],"verbs":["get"]}]`,
			"Role shop/exclave-cluster-mirror:b rules.0.resources":     `["nodes","secrets"]`,
		},
		problems: []string{"left out outside the mapped namespaces: get on secrets"},
	}, {
		name: "Live replaces Git", cue: mirrored + `policies: p: spec: rbac: from: "Live"`, cluster: "host",
		manifests: home("RoleBinding shop/revoked " + toTill("ClusterRole", "view")),
		live:      render.Snapshot{"home": {RBAC: rendered.Manifests(t, rbac("Role shop/r "+readPods, "RoleBinding shop/helm "+toTill("Role", "r")))}},
		want:      map[string]string{"Role shop/exclave-live-mirror:helm": "yes", "Role shop/exclave-mirror:revoked": "", "Role shop/exclave-live-mirror:revoked": ""},
	}, {
		name: "Live falls back on Git with no snapshot", cue: mirrored + `policies: p: spec: rbac: from: "Live"`, cluster: "host",
		manifests: home("RoleBinding shop/b " + toTill("ClusterRole", "view")),
		want:      map[string]string{"Role shop/exclave-mirror:b": "yes"},
	}})
}
