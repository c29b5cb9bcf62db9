package apply_test

import (
	"testing"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// An App that is past its timeout gets one pass from `exclave apply`, and a claim that is kept is a leftover for good.
func TestApplyRunsAHookThatWaitedForPruning(t *testing.T) {
	l := lab.Start(t, lab.Options{Clusters: lab.Named("a")})
	s := &scene{T: t, cluster: l.Cluster("a"), name: "shop"}
	must.Succeed(t, s.cluster.CreateNamespace(t.Context(), s.name))
	app := func(timeout string) string {
		return "{apiVersion: exclave.dev/v1alpha1, kind: App, metadata: {name: shop}, spec: {clusters: {}, path: shop, health: {timeout: " + timeout + "}}}"
	}
	git := gitserver.Start(t, gitserver.Options{})
	git.Commit(t, gitserver.Files{
		"clusters/fleet.yaml": `{apiVersion: exclave.dev/v1alpha1, kind: Fleet, metadata: {name: shop}}
---
{apiVersion: exclave.dev/v1alpha1, kind: Cluster, metadata: {name: a}}
`,
		"clusters/shop.yaml": app("5m"),
		"shop/all.yaml":      s.manifest("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"),
	})
	l.Exclave(t, "apply", git.URL, "--wait=false").OK(t)

	git.Commit(t, gitserver.Files{
		"clusters/shop.yaml": app("1s"),
		"shop/all.yaml":      s.job("slow") + "---\n" + s.configMap("after", "v1", "@hook: PostSync"),
	})
	l.Exclave(t, "apply", git.URL).Exits(t, 1)
	s.check(s.value("after") == "", "the hook waits for the Job")

	s.succeed(s.job("slow"))
	l.Exclave(t, "apply", git.URL).OK(t)
	s.check(s.value("after") == "v1", "the hook is written")
}
