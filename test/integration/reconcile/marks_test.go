package reconcile_test

import "time"

func marksInGit(s *scene) {
	seeded := func(password string) string {
		return core("Secret", "seeded", "annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}", "stringData: {password: "+password+"}")
	}
	frozen := func(value string) string {
		return core("ConfigMap", "frozen", "annotations: {exclave.dev/recreate: enabled}", "immutable: true, data: {value: "+value+"}")
	}
	ignored := core("ConfigMap", "ignored", "annotations: {exclave.dev/reconcile: disabled}", "")
	inner := "{apiVersion: v1, kind: Secret, metadata: {name: inner, namespace: NS-inner, annotations: {exclave.dev/prune: disabled}}}"
	s.kubectl("create", "secret", "generic", "seeded", "--from-literal=password=live")
	untouched := s.field("secret/seeded", "{.metadata.resourceVersion}")
	revision := s.deploy("prune: Always", seeded("first"), frozen("a"), ignored, inner, "{apiVersion: v1, kind: Namespace, metadata: {name: NS-inner}}",
		core("Secret", "flux", "annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}", ""),
		core("Secret", "helm", "annotations: {helm.sh/resource-policy: keep}", ""),
		core("Secret", "argo", "annotations: {argocd.argoproj.io/sync-options: Prune=false}", ""))
	s.reconcile()
	s.awaitReady(revision, s.a)
	s.expectField("secret/seeded", "{.metadata.resourceVersion}", untouched)
	s.expectValue(s.a, "ignored", absent)
	s.expect(s.exclave("status").OK(s), "ConfigMap marks/ignored: a mark in Git")
	s.exclave("diff").OK(s)

	s.a.Delete(s, s.name, "secret", "seeded")
	s.awaitField("secret/seeded", "{.data.password}", "Zmlyc3Q=")
	s.awaitReady(s.deploy("prune: Always", seeded("second"), frozen("b")), s.a)
	s.expectField("secret/seeded", "{.data.password}", "Zmlyc3Q=")
	s.expectValue(s.a, "frozen", "b")
	s.expectThere("secret/flux", "secret/helm", "secret/argo", "namespace/marks-inner")
	s.awaitStatus("Secret marks-inner/inner would go with it")
}

func marksByHand(s *scene) {
	settings := func(name, value string) string { return core("ConfigMap", name, "", "data: {value: "+value+"}") }
	s.a.Apply(s, s.own(core("ConfigMap", "theirs", "annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}", "data: {value: live}")))
	revision := s.deploy("", core("ConfigMap", "argo", "annotations: {argocd.argoproj.io/sync-options: Replace=true}", ""), settings("kept", "a"), settings("paused", "a"), settings("theirs", "a"))
	s.reconcile()
	s.awaitReady(revision, s.a)
	s.expectValue(s.a, "theirs", "live")

	began := time.Now()
	s.patch(s.a, "kubectl-edit", "kept", `{"metadata":{"annotations":{"exclave.dev/adopt-volume":"disk","exclave.dev/prune":"disabled"},"finalizers":["example.com/mine"]}}`)
	s.patch(s.a, "kubectl-edit", "paused", `{"metadata":{"annotations":{"exclave.dev/reconcile":"disabled"}},"data":{"value":"debug"}}`)
	s.awaitStatus("marks-by-hand/paused", "marks-by-hand/theirs")
	s.must(equal(len(s.userWrites(s.rest(s.a, began))), 0))
	s.exclave("diff").OK(s)

	s.patch(s.a, "kubectl-edit", "argo", `{"metadata":{"annotations":{"argocd.argoproj.io/sync-options":"Replace=true,Prune=false"}}}`)
	// A repair of something else leaves the annotations and the finalizer.
	s.patch(s.a, "kubectl-edit", "kept", `{"data":{"extra":"x"}}`)
	s.awaitField("configmap/kept", "{.data}", `{"value":"a"}`)
	s.expectField("configmap/kept", "{.metadata.annotations}{.metadata.finalizers}", `{"exclave.dev/adopt-volume":"disk","exclave.dev/prune":"disabled"}["example.com/mine"]`)

	s.awaitReady(s.deploy("", settings("paused", "b"), settings("theirs", "b")), s.a)
	s.expectThere("configmap/kept", "configmap/argo")
	s.expectValue(s.a, "paused", "debug")
	s.kubectl("annotate", "configmap", "paused", "exclave.dev/reconcile-")
	s.kubectl("annotate", "configmap", "theirs", "kustomize.toolkit.fluxcd.io/reconcile-")
	s.awaitValue(s.a, "paused", "b")
	s.awaitValue(s.a, "theirs", "b")
}
