package reconcile_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/exclave-dev/exclave/test/lab"
)

func takeoverRemovesNothing(s *scene) {
	s.kubectl("create", "secret", "generic", "db", "--from-literal=password=live", "--from-literal=user=me")
	s.kubectl("create", "secret", "generic", "cloud", "--from-literal=key=live", "--field-manager=terraform")
	cloud := core("Secret", "cloud", "", "")
	s.deploy("", core("Secret", "db", "labels: {team: shop}", "stringData: {user: me}"), cloud)
	s.expect(s.exclave("diff").Exits(s, 1).Stdout, "data.password: stays")
	for range 2 {
		s.exclave("apply").OK(s)
		s.expectField("secret/db", "{.data.password} {.metadata.labels.team}", "bGl2ZQ== shop")
	}
	s.expect(s.exclave("diff").OK(s), "data.password: stays")

	// What Git once stated is Git's, and what is added by hand from now on is drift.
	s.kubectl("patch", "secret", "db", "-p", `{"stringData":{"extra":"x"}}`)
	s.deploy("", core("Secret", "db", "labels: {team: shop}", ""), cloud)
	s.exclave("apply").OK(s)
	s.expectField("secret/db", "{.data}", `{"password":"bGl2ZQ=="}`)

	s.deploy("")
	s.expect(s.exclave("apply").OK(s), "it has data that Git never stated")
	s.expectThere("secret/db", "secret/cloud")
}

func takeoverFromTools(s *scene) {
	// Flux and Argo CD can apply server-side. Helm 3 creates, and so owns the server's defaults too.
	tools := map[string][]string{
		"flux": {"apply", "--server-side", "--field-manager=kustomize-controller"}, "helm": {"create", "--field-manager=helm"},
		"argo": {"apply", "--field-manager=argocd-controller"}, "other": {"apply", "--server-side", "--field-manager=terraform"},
	}
	release := func(name, container, sidecar, keys string, port int) []string {
		return []string{
			workload(name, "replicas: 0", "containers: [{name: c, image: 'old:1', "+container+"}, "+sidecar+"]"),
			core("Service", name, "", fmt.Sprintf("spec: {ports: [{name: http, port: %d}]}", port)), core("Secret", name, "", "data: {"+keys+"}"),
		}
	}
	var before, after []string
	for name, command := range tools {
		old := release(name, "env: [{name: DEBUG, value: '1'}, {name: DB, value: plain}], livenessProbe: {httpGet: {port: 80}}",
			"{name: sidecar, image: 'side:1'}", "keep: YQ==, revoked: Yg==", 80)
		s.kubectl(append(command, "-f", lab.Manifest(s, s.own(old...)))...)
		before = append(before, old...)
		after = append(after, release(name, "env: [{name: DB, valueFrom: {secretKeyRef: {name: db, key: keep}}}]", "", "keep: YQ==", 8080)...)
	}
	s.deploy("", before...)
	s.exclave("apply").OK(s)
	s.exclave("diff").OK(s)
	s.expectField("deployments", "{.items[*].metadata.generation}", "1 1 1 1")

	// Flux applies once more before it is switched off.
	s.kubectl(append(tools["flux"], "-f", lab.Manifest(s, s.own(core("Secret", "flux", "", "data: {keep: YQ==, revoked: Yg==}"))))...)
	s.deploy("", after...)
	differences := s.exclave("diff").Exits(s, 1).Stdout
	for _, removed := range []string{"containers[name=sidecar]", "env[name=DEBUG]", "data.revoked", "8080"} {
		if strings.Count(differences, removed) < len(tools) || strings.Contains(differences, "would refuse") {
			s.Fatalf("diff should show %s for each tool:\n%s", removed, differences)
		}
	}
	s.exclave("apply").OK(s)
	for name := range tools {
		s.expectField("deployment/"+name, "{.spec..containers[*].name} {.spec..env[*].name}{.spec..env[*].value}{.spec..livenessProbe.timeoutSeconds}", "c DB")
		s.expectField("service/"+name, "{.spec.ports[*].port}", "8080")
		s.expectField("secret/"+name, "{.data}", `{"keep":"YQ=="}`)
	}
	s.exclave("diff").OK(s)
}

func defaultedFields(s *scene) {
	manifests := func(strategy, probe, update, outside, alias string) []string {
		return []string{
			workload("web", "replicas: 0, "+strategy, "containers: [{name: c, image: 'web:1', livenessProbe: {"+probe+"}}]"),
			strings.Replace(workload("queue", "replicas: 0, "+update, "containers: [{name: c, image: 'web:1'}]"), "Deployment", "StatefulSet", 1),
			core("Service", "outside", "", "spec: {ports: [{port: 80}], "+outside+"}"), core("Service", "alias", "", "spec: {ports: [{port: 80}], "+alias+"}"),
		}
	}
	first := manifests("", "httpGet: {port: 80}", "", "type: NodePort, externalTrafficPolicy: Local, sessionAffinity: ClientIP", "")
	second := manifests("strategy: {type: Recreate}", "tcpSocket: {port: 80}", "updateStrategy: {type: OnDelete}", "type: ClusterIP", "type: ExternalName, externalName: example.com")
	uids := func() string { return s.field("deployments,statefulsets,services", "{.items[*].metadata.uid}") }
	s.kubectl("create", "--field-manager=helm", "-f", lab.Manifest(s, s.own(first...)))
	before := uids()
	// The takeover itself brings the first change, and after that the fields are Exclave's own or nobody's.
	for _, next := range [][]string{second, first, second} {
		s.deploy("", next...)
		if differences := s.exclave("diff").Exits(s, 1).Stdout; strings.Contains(differences, "would refuse") {
			s.Error(differences)
		}
		s.exclave("apply").OK(s)
		s.exclave("diff").OK(s)
	}
	s.expectField("deployment/web", "{.spec.strategy}{.spec..livenessProbe.httpGet}", `{"type":"Recreate"}`)
	s.expectField("services", "{.items[*].spec.type}{.items[*].spec.ports[*].nodePort}", "ExternalName ClusterIP")
	s.must(equal(uids(), before))
}

func exportedDeployment(s *scene) {
	exported := strings.Replace(workload("web", "replicas: 0", "containers: [{name: c, image: 'web:1'}]"),
		"namespace: NS", "namespace: NS, annotations: {deployment.kubernetes.io/revision: '2'}", 1)
	began := time.Now()
	revision := s.deploy("", exported)
	s.reconcile()
	s.awaitReady(revision, s.a)
	s.must(equal(len(s.userWrites(s.rest(s.a, began)).To("deployments")), 1))
}

func undoneEditClears(s *scene) {
	revision := s.deploy("drift: {mode: Report}")
	s.reconcile()
	s.awaitReady(revision, s.a)
	began := time.Now()
	for _, manager := range []string{"kubectl-edit", "some-operator"} {
		s.patch(s.a, manager, "anchor", `{"data":{"value":"edited"}}`)
		s.awaitState(s.a, "reports drift", func(state stored) bool { return state.Status.Drifted.Count == 1 })
		s.patch(s.a, manager, "anchor", `{"data":{"value":"here"}}`)
		s.awaitState(s.a, "reports none", func(state stored) bool { return state.Status.Drifted.Count == 0 })
	}
	s.must(equal(len(s.userWrites(s.rest(s.a, began))), 0))
}
