package apply_test

import (
	"fmt"
	"strings"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

func isReal(r lab.Request) bool { return !r.DryRun }

func (s *scene) tenant() fleet.Account { return fleet.Account{Namespace: s.name, Name: "tenant"} }

// grant replaces the tenant's rights in the scene's namespace.
func (s *scene) grant(resources, verbs string) {
	s.cluster.Apply(s, s.role("granted", fmt.Sprintf("{apiGroups: ['*'], resources: [%s], verbs: [%s]}", resources, verbs))+"---\n"+s.binding("granted", "tenant"))
}

func accountLimitsWrites(s *scene) {
	const user = `"system:serviceaccount:account:tenant"`
	s.set("shop", apply.App{Account: s.tenant()})
	secret := s.manifest("v1", "Secret", "key", "stringData: {password: hunter2}")
	s.want(map[string][]string{"shop": {s.configMap("a", "1"), secret}, "other": {s.configMap("other", "1")}})
	s.untilSays("shop", user+` cannot patch resource "configmaps" in API group "" in the namespace "account"`,
		user+` cannot patch resource "secrets" in API group "" in the namespace "account"`)
	s.untilReady("other")

	s.grant("configmaps, secrets", "patch")
	s.untilSays("shop", user+` cannot create resource "configmaps"`, user+` cannot create resource "secrets"`)
	s.grant("configmaps, secrets, jobs, roles, rolebindings", "create, patch")
	s.untilReady("shop")

	s.restart()
	reader := s.role("reader", "{apiGroups: [''], resources: [configmaps], verbs: [patch]}")
	s.want(map[string][]string{"shop": {secret, s.binding("reader", "default"), reader, s.job("job")}})
	s.pass()
	s.check(len(s.summaries["shop"].Failed)+s.summaries["shop"].Unwritten == 0, "an account needs no more than the right to write")
	s.until("the deletion is refused", func() bool {
		return len(s.pruned) == 1 && strings.Contains(s.pruned[0].Why, user+` cannot delete resource "configmaps"`)
	})
	s.grant("configmaps", "delete")
	s.until("it is pruned", func() bool { return s.value("a") == "" })
}

func accountLimitsReads(s *scene) {
	same, guessed := s.configMap("same", "private"), s.configMap("guessed", "private")
	s.want(map[string][]string{"owner": {same, guessed, s.configMap("changed", "private")}})
	s.untilReady("owner")

	oracle := fleet.HealthCheck{APIVersion: "v1", Kind: "ConfigMap", Current: "metadata[data.value]"}
	s.set("shop", apply.App{Account: s.tenant(), Checks: []fleet.HealthCheck{oracle}})
	s.want(map[string][]string{"shop": {same, s.configMap("guessed", "", "exclave.dev/apply: IfNotPresent"), s.configMap("changed", "new")}})
	differences, err := s.applier.Diff(s.Context())
	must.Succeed(s, err)
	s.check(len(differences) == 3, "diff names each object")
	for _, d := range differences {
		s.check(d.App == "shop" && len(d.Fields) == 0 && strings.Contains(fmt.Sprint(d.Err), "cannot get"), fmt.Sprint("diff shows only a refusal: ", d))
	}
	s.pass()
	summary := s.summaries["shop"]
	s.check(len(summary.Failed) == 3 && summary.Unwritten == 3 && summary.Unhealthy == 0, "nothing is told of the live objects")

	s.grant("configmaps", "get")
	s.untilSays("shop", "Unhealthy:2", "no such key: private", "Unwritten:1", "cannot patch")
}

func namespaceIsCreated(s *scene) {
	in := func(namespace, manifest string) string {
		return strings.Replace(manifest, "namespace: "+s.name, "namespace: "+namespace, 1)
	}
	grant := func(resources string) {
		s.cluster.Apply(s, fmt.Sprintf(`apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: maker}
rules: [{apiGroups: [''], resources: [%s], verbs: [create, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: maker}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: maker}
subjects: [{kind: ServiceAccount, name: tenant, namespace: %s}]
`, resources, s.name))
	}
	grant("secrets")
	s.set("shop", apply.App{Account: s.tenant(), Namespace: "made"})
	s.set("stray", apply.App{Namespace: "unused"})
	s.want(map[string][]string{
		"shop":  {in("made", s.manifest("v1", "Secret", "a", "")), in("made", s.manifest("v1", "Secret", "b", ""))},
		"stray": {in("elsewhere", s.configMap("c", "1"))},
	})
	s.untilSays("shop", "create the namespace made", `namespace:tenant" cannot create resource "namespaces"`)
	s.untilSays("stray", `namespaces "elsewhere" not found`)
	grant("secrets, namespaces")
	s.untilReady("shop")
	s.check(s.live("{apiVersion: v1, kind: Namespace, metadata: {name: unused}}") == nil, "only a write makes a namespace")
}
