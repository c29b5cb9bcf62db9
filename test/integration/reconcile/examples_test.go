package reconcile_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

// TestExamples applies each example to bare control planes, which run no pods and so are not waited for.
func TestExamples(t *testing.T) {
	l := lab.Start(t, lab.Options{Clusters: []lab.Spec{{Name: "one", APIServerFlags: lab.MutatingPolicyFlags()}, {Name: "two"}, {Name: "three"}, {Name: "four"}}})
	t.Run("names", func(t *testing.T) { namesAsTheServerChecksThem(t, l) })
	// Outside a network namespace, an API server must be told only of loopback addresses.
	labAddress := regexp.MustCompile(`198\.18\.0\.\d+`)
	for _, example := range []string{"mlops", "stretch", "edge", "tenant", "podless"} {
		t.Run(example, func(t *testing.T) {
			s := &scene{T: t, lab: l, name: example, git: gitserver.Start(t, gitserver.Options{})}
			files := gitserver.ReadFiles(t, filepath.Join(lab.Root(t), "examples", example))
			for path, text := range files {
				files[path] = labAddress.ReplaceAllString(text, "127.0.0.1")
			}
			s.commit(files)
			s.must(equal(s.exclave("render").OK(t), s.exclave("render").OK(t)))

			kubeconfig := filepath.Join(t.TempDir(), "config")
			flags := []string{"--kubeconfig", kubeconfig}
			contexts := map[string]*rest.Config{}
			for i, name := range clustersOf(s, kubeconfig) {
				contexts[name], flags = l.Clusters[i].ExclaveConfig, append(flags, "--cluster", name)
			}
			s.must(lab.WriteKubeconfig(kubeconfig, contexts))
			if result := s.exclave("apply", append(flags, "--wait=false")...).Exits(t, 0); strings.Contains(result.Stderr, "warning: link") {
				t.Errorf("a link got no credentials:\n%s", result.Stderr)
			}
			s.exclave("diff", flags...).OK(t)
			s.expect(s.exclave("apply", append(flags, "--wait=false")...).OK(t), "nothing to change")
			for _, c := range l.Clusters {
				c.Delete(t, system, "configmaps,secrets", "--all")
			}
		})
	}
}

// clustersOf asks status for a fleet's clusters, which it names even when it can reach none.
func clustersOf(s *scene, kubeconfig string) []string {
	s.must(lab.WriteKubeconfig(kubeconfig, nil))
	var status struct{ Clusters []struct{ Name string } }
	s.must(json.Unmarshal([]byte(s.exclave("status", "--kubeconfig", kubeconfig, "-o", "json").Exits(s, 1).Stdout), &status))
	var names []string
	for _, c := range status.Clusters {
		names = append(names, c.Name)
	}
	return names
}
