package reconcile_test

import (
	"os"
	"path/filepath"
	"time"

	"github.com/exclave-dev/exclave/test/lab"
)

// realRepository makes a repository of somebody else's manifests, which lie beside the checkout if they are anywhere.
func (s *scene) realRepository(from, manifests string) string {
	from = filepath.Join(lab.Root(s), "..", "shared", "real", from)
	if _, err := os.Stat(from); err != nil {
		s.Skip("there are no real manifests in", from)
	}
	dir := s.TempDir()
	s.must(os.CopyFS(filepath.Join(dir, "app"), os.DirFS(from)))
	s.must(os.Mkdir(filepath.Join(dir, "clusters"), 0o755))
	fleet := document("Fleet", s.name, "") + "---\n" + document("Cluster", "b", "manifests: ["+manifests+"]")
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
	s.appliesOnceAndRests(s.realRepository("kube-prometheus", "app"))
	s.b.Kubectl(s, "get", "--raw", "/apis/monitoring.coreos.com/v1/namespaces/monitoring/prometheuses/k8s").OK(s)
}

func podinfo(s *scene) {
	dir := s.realRepository("podinfo", "app/kustomize")
	s.appliesOnceAndRests(dir)
	s.b.Kubectl(s, "-n", "default", "scale", "deployment", "podinfo", "--replicas=4").OK(s)
	s.lab.Exclave(s, "diff", dir).OK(s)
}
