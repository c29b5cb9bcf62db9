package charts_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

func definition(group, kind, more string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]ss.%[1]s}, spec: {group: %[1]s, scope: Namespaced,
  names: {kind: %[2]s, plural: %[3]ss, %[4]s}, versions: [{name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
`, group, kind, strings.ToLower(kind), more)
}

// writes lists the writes that Exclave has made to the user's objects, with no repeats in a row.
func (w *world) writes(t *testing.T, since time.Time) string {
	var writes []string
	for _, r := range w.cluster.Audit(t, since).By(lab.ExclaveUser).Writes() {
		if r.Namespace != contract.Namespace && r.Resource != "namespaces" && !r.DryRun && r.Code < 300 {
			writes = append(writes, map[bool]string{true: "-"}[r.Verb == "delete"]+r.Name)
		}
	}
	return strings.Join(slices.Compact(writes), " ")
}

// life is one release, from a failed install to its removal.
func (w *world) life(t *testing.T) {
	start := func() *lab.Process {
		return w.StartExclave(t, "reconcile", w.git.URL, "--interval=200ms", "--lease-duration=3s")
	}
	w.git.Commit(t, gitserver.Files{"shop/crds/things.yaml": definition("example.com", "Thing", "")})
	w.commit(t, app("shop", "shop", `values: {migration: "false"}`))
	began := time.Now()
	expectIn(t, w.exclave(t, "apply").Exits(t, 1), "Job shop/migrate: it failed", "its charts are rendered for 1.29", "it does not serve missing.example.com/v1")
	expect(t, "a failed install writes", w.writes(t, began), "things.example.com migrator schema migrate -migrate -migrator")
	w.expectRuns(t, "shop", "migrate")

	// The next try is an install too, and its reconciler is killed in the middle of the hooks.
	w.hold("check")
	w.commit(t, app("shop", "shop", ""))
	reconciler := start()
	Await(t, w.cluster, "shop", "check", Exists[batchv1.Job])
	reconciler.Kill()
	expect(t, "the account of a hook is there while the next runs", w.cluster.Kubectl(t, "-n", "shop", "get", "serviceaccount/migrator").Code, 0)
	expect(t, "nothing else is there yet", w.cluster.Kubectl(t, "-n", "shop", "get", "secret/passwords").Code, 1)
	w.hold("")
	reconciler = start()
	w.await(t, "shop", state.Ready)
	w.expectRuns(t, "shop", "migrate check seed")
	expect(t, "the hooks that are left", w.cluster.Kubectl(t, "-n", "shop", "get", "jobs,serviceaccounts", "-o", "name").OK(t), "job.batch/migrate\njob.batch/seed\n")
	expect(t, "the render", w.settings(t, "shop")["release"], "install 2")
	installed := w.release(t, "shop")

	// Hooks are outside drift, and what was drawn is repaired from the state.
	began = time.Now()
	w.cluster.Delete(t, "shop", "job/seed", "configmap/schema", "secret/passwords")
	Await(t, w.cluster, "shop", "passwords", Exists[corev1.Secret])
	w.commit(t, app("store", "shop", ""))
	w.await(t, "store", state.Ready)
	reconciler.Signal(syscall.SIGTERM)
	reconciler.Wait(t)
	w.commit(t, app("store", "shop", ""))
	w.exclave(t, "diff").OK(t)
	w.exclave(t, "apply").OK(t)
	expect(t, "a repair, a rename and an unrelated commit write", w.writes(t, began), "passwords")
	expect(t, "after those the release", w.release(t, "shop"), installed)

	w.git.Commit(t, gitserver.Files{"shop/crds/things.yaml": definition("example.com", "Thing", "shortNames: [thg]")})
	w.commit(t, app("store", "shop", "values: {colour: blue}, rollout: {onFailure: Rollback}"))
	diff := w.exclave(t, "diff").Exits(t, 1)
	if expectIn(t, diff, "blue", "data.token", "migrate"); strings.Contains(diff.Stdout, "token-") {
		t.Error("diff shows a value that was drawn")
	}
	began = time.Now()
	w.exclave(t, "apply").OK(t)
	expect(t, "an upgrade writes", w.writes(t, began), "things.example.com migrator schema -migrate migrate -migrator settings passwords web -migrate migrate")
	w.expectRuns(t, "shop", "migrate migrate")
	upgraded := w.release(t, "shop")
	expect(t, "the password that is looked up", upgraded.found, installed.found)
	expect(t, "the render", w.settings(t, "shop")["release"], "upgrade 3")
	expectIn(t, w.exclave(t, "status"), "(shop-1.2.0)", "warning: it runs Kubernetes", "it serves example.com/v2/Thing")
	expectIn(t, w.exclave(t, "history", "-o", "json"), `"chart": "shop-1.2.0"`)

	start()
	w.commit(t, app("store", "shop", `values: {migration: "false"}, rollout: {onFailure: Rollback}`))
	w.await(t, "store", state.RolledBack)
	w.commit(t, app("store", "shop", "values: {colour: blue}, prune: Always"))
	w.await(t, "store", state.Ready)
	w.expectRuns(t, "shop", "migrate")
	expect(t, "after a rollback and its revert the release", w.release(t, "shop"), upgraded)

	began = time.Now()
	w.commit(t)
	w.await(t, "store", "")
	w.expectRuns(t, "shop", "backup farewell")
	if writes := w.writes(t, began); !strings.HasPrefix(writes, "backup -") || !strings.HasSuffix(writes, " farewell -farewell") || strings.Contains(writes, "things") {
		t.Errorf("a removal writes %s", writes)
	}
}
