package reconcile_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

// TestDefaults gives ordinary manifests to clusters whose controllers collect garbage, run Jobs and roll Deployments out.
// They have no nodes, so a pod stays Pending until a scenario gives it a status.
func TestDefaults(t *testing.T) {
	series := [][]scenario{
		{
			{"ttl", jobWithTTL}, {"changed-job", changedJob}, {"pod-once", podRunsOnce}, {"health", healthIsTrue},
			{"generated-config", generatedConfig}, {"exported", exportedDeployment}, {"undone", undoneEditClears},
			{"volumes", ownedVolumes}, {"operator", operatorGoesLast},
		},
		{
			{"marks", marksInGit}, {"marks-by-hand", marksByHand}, {"label-only", takeoverRemovesNothing}, {"from-tools", takeoverFromTools},
			{"defaulted", defaultedFields}, {"restored", restoredFromBackup}, {"undeletable", oneUndeletable}, {"unwatched", kindThatHangs},
			{"from-flux", kubePrometheusFromFlux},
		},
	}
	labs := lab.StartSeveral(t, len(series), lab.Options{Clusters: []lab.Spec{{Name: "a", Controllers: true}}})
	var running sync.WaitGroup
	for i, l := range labs {
		running.Go(func() {
			for _, scenario := range series[i] {
				t.Run(scenario.name, func(t *testing.T) {
					s := &scene{T: t, lab: l, name: scenario.name, a: l.Cluster("a")}
					t.Cleanup(s.forget)
					s.git = gitserver.Start(t, gitserver.Options{})
					s.must(s.a.CreateNamespace(t.Context(), s.name))
					scenario.run(s)
				})
			}
		})
	}
	running.Wait()
}

// own puts the scenario's namespace in place of NS.
func (s *scene) own(manifests ...string) string {
	return strings.ReplaceAll(strings.Join(manifests, "\n---\n"), "NS", s.name)
}

// deploy commits a fleet of one cluster with these manifests.
func (s *scene) deploy(spec string, manifests ...string) string {
	s.Helper()
	return s.commit(s.fleet(specs{"a": spec}), gitserver.Files{"a/app.yaml": s.own(manifests...) + "\n"})
}

func (s *scene) kubectl(args ...string) string {
	s.Helper()
	return s.a.Kubectl(s, append([]string{"-n", s.name}, args...)...).OK(s)
}

// field is empty for an object that is not there.
func (s *scene) field(object, jsonpath string) string {
	s.Helper()
	return s.kubectl("get", object, "--ignore-not-found", "-o", "jsonpath="+jsonpath)
}

func (s *scene) expectField(object, jsonpath, want string) {
	s.Helper()
	if err := equal(s.field(object, jsonpath), want); err != nil {
		s.Errorf("%s of %s: %v", jsonpath, object, err)
	}
}

func (s *scene) awaitField(object, jsonpath, want string) {
	s.Helper()
	s.eventually(jsonpath+" of "+object, func() error { return equal(s.field(object, jsonpath), want) })
}

// expectThere checks that objects exist, and are not being deleted.
func (s *scene) expectThere(objects ...string) {
	s.Helper()
	for _, object := range objects {
		_, name, _ := strings.Cut(object, "/")
		s.expectField(object, "{.metadata.name}{.metadata.deletionTimestamp}", name)
	}
}

func (s *scene) awaitGone(objects ...string) {
	s.Helper()
	for _, object := range objects {
		s.awaitField(object, "{.metadata.name}", "")
	}
}

func (s *scene) awaitStatus(parts ...string) {
	s.Helper()
	s.eventually("status", func() error { return has(s.exclave("status").Stdout, parts...) })
}

func definition(plural, kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.example.com},
 spec: {group: example.com, scope: Namespaced, names: {kind: %[2]s, plural: %[1]s},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, kind)
}

func workload(name, spec, podSpec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: NS},
 spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%[3]s}}, %[2]s}}`, name, spec, podSpec)
}

// core is an object of the core group, with more for its metadata and its body.
func core(kind, name, metadata, body string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, namespace: NS, %s}, %s}", kind, name, metadata, body)
}
