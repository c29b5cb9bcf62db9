package starter

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/clientcmd/api"
	"pgregory.net/rapid"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

func kubeconfig(contexts ...string) *api.Config {
	config := api.NewConfig()
	for _, name := range contexts {
		config.Contexts[name] = &api.Context{Cluster: name}
	}
	return config
}

func TestNames(t *testing.T) {
	want := map[string]string{
		"arn:aws:eks:eu-west-1:123456789012:cluster/shop": "shop",
		"arn:aws:eks:eu-west-1:123456789012:cluster/prod": "eu-west-1-123456789012-prod",
		"arn:aws:eks:us-east-1:123456789012:cluster/prod": "us-east-1-123456789012-prod",
		"gke_my-project_europe-west4-a_training":          "training",
		"default/api-ocp-example-com:6443/kube:admin":     "ocp-example-com",
		"me@example.com@batch.eu-west-1.eksctl.io":        "batch",
		"kubernetes-admin@kubernetes":                     "kubernetes",
		"kind-dev":                                        "kind-dev",
		"Kind_Dev":                                        "kind-dev-2",
		"東京":                                              "cluster",
	}
	clusters, _, err := Clusters(kubeconfig(slices.Collect(maps.Keys(want))...), nil)
	got := map[string]string{}
	for _, c := range clusters {
		got[c.Context] = c.Name
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAnyContextsGiveAValidFleet(t *testing.T) {
	context := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-zA-Z0-9_:/@ -]{1,90}`), rapid.SampledFrom([]string{"no", "010", "1e3", "null", "a\n---\nb", "2024-01-01"})).
		Filter(func(name string) bool { return strings.TrimSpace(name) != "" })
	commented := regexp.MustCompile(`(?m)^#(\S|  )`)
	rapid.Check(t, func(t *rapid.T) {
		clusters, _, err := Clusters(kubeconfig(rapid.SliceOfNDistinct(context, 2, 4, rapid.ID).Draw(t, "contexts")...), nil)
		if err != nil {
			t.Fatal(err)
		}
		files, err := Files(Options{Name: rapid.String().Draw(t, "name"), Path: "clusters", Clusters: clusters})
		if err != nil {
			t.Fatal(err)
		}
		// Uncommented, the example in it makes one link.
		for links, text := range [][]byte{files[0].Content, commented.ReplaceAll(files[0].Content, []byte("$1"))} {
			f, problems := fleet.Load(fstest.MapFS{files[0].Path: {Data: text}}, "clusters")
			if len(problems) > 0 || len(f.Links) != links {
				t.Fatalf("%v in\n%s", problems, text)
			}
			for _, c := range clusters {
				if got := f.Cluster(c.Name).Context; got != c.Context {
					t.Fatalf("the context %q became %q", c.Context, got)
				}
			}
		}
	})
}
