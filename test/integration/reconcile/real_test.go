package reconcile_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/exclave-dev/exclave/test/lab"
)

// realRepository makes a repository of somebody else's manifests, which lie beside the checkout if they are anywhere.
func (s *scene) realRepository(from, cluster, manifests string) string {
	from = filepath.Join(lab.Root(s), "..", "shared", "real", from)
	if _, err := os.Stat(from); err != nil {
		s.Skip("there are no real manifests in", from)
	}
	dir := s.TempDir()
	s.must(os.CopyFS(filepath.Join(dir, "app"), os.DirFS(from)))
	s.must(os.Mkdir(filepath.Join(dir, "clusters"), 0o755))
	fleet := document("Fleet", s.name, "") + "---\n" + document("Cluster", cluster, "manifests: ["+manifests+"]")
	s.must(os.WriteFile(filepath.Join(dir, "clusters", "fleet.yaml"), []byte(fleet), 0o644))
	return dir
}

func (s *scene) appliesOnceAndRests(dir string) {
	s.lab.Exclave(s, "apply", dir, "--wait=false").OK(s)
	s.lab.Exclave(s, "diff", dir).OK(s)
	began := time.Now()
	s.lab.Exclave(s, "apply", dir, "--wait=false").OK(s)
	if writes := s.b.Audit(s, began).Writes().Where(func(r lab.Request) bool { return r.Namespace != system }); len(writes) > 0 {
		s.Errorf("a second apply wrote:\n%s", writes)
	}
}

func kubePrometheus(s *scene) {
	s.appliesOnceAndRests(s.realRepository("kube-prometheus", "b", "app"))
	s.b.Kubectl(s, "get", "--raw", "/apis/monitoring.coreos.com/v1/namespaces/monitoring/prometheuses/k8s").OK(s)
}

func kubePrometheusFromFlux(s *scene) {
	dir := s.realRepository("kube-prometheus", "a", "app")
	manifests := filepath.Join(dir, "app", "manifests")
	asFlux := func(path string) {
		s.a.Kubectl(s, "apply", "--server-side", "--validate=false", "--field-manager=kustomize-controller", "-f", path).OK(s)
	}
	asFlux(filepath.Join(manifests, "setup"))
	s.a.Kubectl(s, "wait", "--for=condition=Established", "crd", "--all").OK(s)
	asFlux(manifests)
	get := func(object, jsonpath string) string {
		return s.a.Kubectl(s, "-n", "monitoring", "get", object, "--ignore-not-found", "-o", "jsonpath="+jsonpath).OK(s)
	}
	const identities = "{.items[*].metadata.uid} {.items[*].metadata.generation}"
	before := get("deployments,daemonsets,prometheuses", identities)
	s.lab.Exclave(s, "apply", dir, "--wait=false").OK(s)
	s.lab.Exclave(s, "diff", dir).OK(s)
	s.must(equal(get("deployments,daemonsets,prometheuses", identities), before))

	edit := func(file string, change func(string) string) {
		text, err := os.ReadFile(filepath.Join(dir, "app", file))
		s.must(err)
		s.must(os.WriteFile(filepath.Join(dir, "app", file), []byte(change(string(text))), 0o644))
	}
	edit("manifests/grafana-service.yaml", func(text string) string { return strings.Replace(text, "port: 3000", "port: 8080", 1) })
	edit("kustomization.yaml", func(text string) string {
		return regexp.MustCompile(`(?m)^.*blackboxExporter-.*\n`).ReplaceAllString(text, "") + `
patches:
- patch: '{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: node-exporter, namespace: monitoring}, spec: {template: {spec: {containers: [{name: kube-rbac-proxy, $patch: delete}]}}}}'
`
	})
	s.expect(s.lab.Exclave(s, "diff", dir).Exits(s, 1).Stdout, "containers[name=kube-rbac-proxy]", "8080", "prune  Deployment monitoring/blackbox-exporter")
	s.expect(s.lab.Exclave(s, "apply", dir, "--wait=false").OK(s), "2 updated, 8 deleted")
	s.must(equal(get("daemonset/node-exporter", "{.spec..containers[*].name}"), "node-exporter"))
	s.must(equal(get("service/grafana", "{.spec.ports[*].port}"), "8080"))
	s.must(equal(get("deployment/blackbox-exporter", "{.metadata.name}"), ""))
	s.lab.Exclave(s, "diff", dir).OK(s)
}

func podinfo(s *scene) {
	dir := s.realRepository("podinfo", "b", "app/kustomize")
	s.appliesOnceAndRests(dir)
	s.b.Kubectl(s, "-n", "default", "scale", "deployment", "podinfo", "--replicas=4").OK(s)
	s.lab.Exclave(s, "diff", dir).OK(s)
}
