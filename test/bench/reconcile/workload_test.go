// Package reconcile_test measures apply and reconcile beside kubectl and a bare client, each on fresh API servers.
package reconcile_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// namespace is as long as a stand-in's, and part of no other word.
const namespace = "bench-space"

var apps = flag.Int("apps", 250, "the apps in a cluster, of four objects each")

// workload gives each cluster a folder of apps. An app is an account, a
// ConfigMap, a Service and a Deployment of no replicas, in one file.
type workload struct {
	clusters  []string
	apps      int
	kustomize bool
	// headless gives the Services no address. One API server allocates those ever more slowly, and past 5,000 only a few a second.
	headless bool
}

func fourClusters(kustomize bool) workload {
	return workload{clusters: []string{"a", "b", "c", "d"}, apps: *apps, kustomize: kustomize}
}

func eachForm(b *testing.B, run func(*testing.B, workload)) {
	b.Run("folders", func(b *testing.B) { run(b, fourClusters(false)) })
	b.Run("kustomizations", func(b *testing.B) { run(b, fourClusters(true)) })
}

type object struct{ path, json string }

func (w workload) app(cluster string, i int, value string) []object {
	name, address := fmt.Sprint("app-", i), ""
	if w.headless {
		address = `"clusterIP":"None",`
	}
	of := func(root, apiVersion, kind, rest string) object {
		return object{
			path: fmt.Sprintf("%s/%s/namespaces/%s/%ss/%s", root, apiVersion, namespace, strings.ToLower(kind), name),
			json: fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"name":%q,"namespace":%q}%s}`, apiVersion, kind, name, namespace, rest),
		}
	}
	return []object{
		of("/api", "v1", "ServiceAccount", ""),
		of("/api", "v1", "ConfigMap", fmt.Sprintf(`,"data":{"cluster":%q,"value":%q}`, cluster, value)),
		of("/api", "v1", "Service", fmt.Sprintf(`,"spec":{%s"selector":{"app":%q},"ports":[{"port":80}]}`, address, name)),
		of("/apis", "apps/v1", "Deployment", fmt.Sprintf(`,"spec":{"replicas":0,"selector":{"matchLabels":{"app":%[1]q}},"template":{"metadata":{"labels":{"app":%[1]q}},`+
			`"spec":{"serviceAccountName":%[1]q,"containers":[{"name":"app","image":"app:1","envFrom":[{"configMapRef":{"name":%[1]q}}]}]}}}`, name)),
	}
}

func (w workload) appFile(cluster string, i int, value string) gitserver.Files {
	var text strings.Builder
	for _, o := range w.app(cluster, i, value) {
		// The comment keeps kubectl from reading the file as a stream of JSON.
		text.WriteString("---\n# " + o.path + "\n" + o.json + "\n")
	}
	return gitserver.Files{fmt.Sprintf("%s/app-%d.yaml", cluster, i): text.String()}
}

func (w workload) files() gitserver.Files {
	files := gitserver.Files{"clusters/fleet.yaml": "{apiVersion: exclave.dev/v1alpha1, kind: Fleet, metadata: {name: bench}, spec: {}}\n"}
	for _, cluster := range w.clusters {
		files["clusters/fleet.yaml"] += fmt.Sprintf("---\n{apiVersion: exclave.dev/v1alpha1, kind: Cluster, metadata: {name: %s}, spec: {manifests: [%[1]s]}}\n", cluster)
		resources := "resources:\n"
		for i := range w.apps {
			for path, text := range w.appFile(cluster, i, "first") {
				files[path], resources = text, resources+"- "+filepath.Base(path)+"\n"
			}
		}
		if w.kustomize {
			files[cluster+"/kustomization.yaml"] = resources
		}
	}
	return files
}

func (w workload) write(b *testing.B) string { return writeFiles(b, w.files()) }

func writeFiles(b *testing.B, files gitserver.Files) string {
	dir := b.TempDir()
	for path, text := range files {
		must.Succeed(b, os.MkdirAll(filepath.Join(dir, filepath.Dir(path)), 0o755))
		must.Succeed(b, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o644))
	}
	return dir
}

func (w workload) start(b *testing.B) *lab.Lab {
	l := lab.Start(b, lab.Options{Clusters: lab.Named(w.clusters...)})
	for _, c := range l.Clusters {
		must.Succeed(b, c.CreateNamespace(b.Context(), namespace))
	}
	return l
}
