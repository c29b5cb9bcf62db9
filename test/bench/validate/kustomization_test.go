//go:build unix

package validate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

const app = `---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: app-%d}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: app-%[1]d}, data: {value: first}}
---
{apiVersion: v1, kind: Service, metadata: {name: app-%[1]d}, spec: {selector: {app: app-%[1]d}, ports: [{port: 80}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app-%[1]d}, spec: {selector: {matchLabels: {app: app-%[1]d}}, template: {metadata: {labels: {app: app-%[1]d}},
  spec: {serviceAccountName: app-%[1]d, containers: [{name: app, image: 'app:1', envFrom: [{configMapRef: {name: app-%[1]d}}, {configMapRef: {name: shared}}]}]}}}}
`

// BenchmarkKustomization compares an overlay of 10,000 objects with one of 1,000. time-ratio should be at most 12.
// The peer builds only the smaller one, since the larger takes it minutes.
func BenchmarkKustomization(b *testing.B) {
	small, large := overlay(b, 250), overlay(b, 2500)
	for b.Loop() {
		costs := medians(b, 3, []string{lab.Binary(b), "validate", small}, []string{lab.Binary(b), "validate", large},
			[]string{lab.Tool(b, "kustomize"), "build", filepath.Join(small, "production")})
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(milliseconds(costs[0].time), "ms/1000")
		b.ReportMetric(milliseconds(costs[1].time), "ms/10000")
		b.ReportMetric(float64(costs[1].time)/float64(costs[0].time), "time-ratio")
		b.ReportMetric(costs[1].mib, "MiB/10000")
		b.ReportMetric(milliseconds(costs[2].time), "kustomize-ms/1000")
	}
}

// overlay returns a repository whose overlay renames all the apps of a base, and generates a ConfigMap that they all use.
func overlay(b *testing.B, apps int) string {
	files := map[string]string{
		"clusters/fleet.yaml": "{apiVersion: exclave.dev/v1alpha1, kind: Fleet, metadata: {name: bench}}\n---\n" +
			"{apiVersion: exclave.dev/v1alpha1, kind: Cluster, metadata: {name: a}, spec: {manifests: [production]}}\n",
		"production/kustomization.yaml": "resources: [../base]\nnamespace: apps\nnamePrefix: prod-\nimages: [{name: app, newTag: '2'}]\n" +
			"configMapGenerator: [{name: shared, literals: [region=north]}]\n",
	}
	var resources strings.Builder
	for i := range apps {
		files[fmt.Sprintf("base/app-%d.yaml", i)] = fmt.Sprintf(app, i)
		fmt.Fprintf(&resources, "- app-%d.yaml\n", i)
	}
	files["base/kustomization.yaml"] = "resources:\n" + resources.String()
	dir := b.TempDir()
	for name, text := range files {
		must.Succeed(b, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700))
		must.Succeed(b, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}
