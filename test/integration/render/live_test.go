package render_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/exclave-dev/exclave/test/lab"
)

// TestLiveMirror changes only the live home, as Helm would, and watches a host follow.
func TestLiveMirror(t *testing.T) {
	l := lab.Start(t, lab.Options{Clusters: lab.Named("home", "host")})
	home, host := l.Cluster("home"), l.Cluster("host")
	repository := t.TempDir()
	check(t, os.Mkdir(filepath.Join(repository, "clusters"), 0o755))
	check(t, os.WriteFile(filepath.Join(repository, "clusters", "fleet.cue"), []byte(`package fleet
		fleet: {metadata: name: "live", spec: image: "example.com/exclave:test"}
		clusters: {home: {}, host: spec: prune: "Never"}
		peerings: host: spec: {home: "home", hosts: names: ["host"], agent: runIn: "External"}
		policies: teams: spec: {home: "home", namespaces: ["team-*"], namespaceMapping: "Prefixed", apiAccess: "Host", rbac: from: "Live"}
	`), 0o644))
	l.StartExclave(t, "reconcile", repository)

	awaitHost := func(verb string, want bool) {
		t.Helper()
		lab.Eventually(t, fmt.Sprintf("the right to %s is %v in the host", verb, want), func() error {
			if may(t, host, "home-team-a", "app", authorizationv1.ResourceAttributes{Namespace: "home-team-a", Verb: verb, Resource: "configmaps"}) != want {
				return fmt.Errorf("it is %v", !want)
			}
			return nil
		})
	}
	const role, binding = "rbac.authorization.k8s.io/v1 Role team-a/app", "rbac.authorization.k8s.io/v1 RoleBinding team-a/app"
	seed(t, home,
		object(role, "", "rules: [{apiGroups: [''], resources: [configmaps], verbs: [get, delete]}]"),
		object(binding, "", "roleRef: {kind: Role, name: app}", "subjects: [{kind: ServiceAccount, name: app}]"))
	awaitHost("delete", true)

	check(t, patch(role, `{"rules":[{"apiGroups":[""],"resources":["configmaps"],"verbs":["get"]}]}`)(t.Context(), home.Client))
	awaitHost("delete", false)
	awaitHost("get", true)

	check(t, remove(binding)(t.Context(), home.Client))
	awaitHost("get", false)
}
