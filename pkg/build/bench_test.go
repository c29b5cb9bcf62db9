//go:build linux

package build

import (
	"fmt"
	"syscall"
	"testing"
)

// BenchmarkOneObjectCommit changes one of 1,000 objects, in one file or in a file for each app.
func BenchmarkOneObjectCommit(b *testing.B) {
	const app = `---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: app-%d}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: app-%[1]d}, data: {version: v%d}}
---
{apiVersion: v1, kind: Service, metadata: {name: app-%[1]d}, spec: {selector: {app: app-%[1]d}, ports: [{port: 80}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app-%[1]d}, spec: {replicas: 0, selector: {matchLabels: {app: app-%[1]d}},
  template: {metadata: {labels: {app: app-%[1]d}}, spec: {serviceAccountName: app-%[1]d, containers: [{name: main, image: app}]}}}}
`
	for _, form := range []string{"plain", "kustomization"} {
		b.Run(form, func(b *testing.B) {
			apps, kustomization := layout{}, "namespace: apps\nresources:\n"
			for i := range 250 {
				apps[fmt.Sprintf("app/%d.yaml", i)] = fmt.Sprintf(app, i, 0)
				kustomization += fmt.Sprintf("- %d.yaml\n", i)
			}
			if form == "kustomization" {
				apps["app/kustomization.yaml"] = kustomization
			}
			builder, dir := New(Limits{}), repositoryOf(b, apps)
			var version int
			commit := func() {
				version++
				r := load(b, builder, layout{"app/0.yaml": fmt.Sprintf(app, 0, version)}.writeTo(b, dir))
				renderOf(b, r, "a")
				_ = r.Close()
			}
			commit()
			for b.Loop() {
				commit()
			}
			var children syscall.Rusage
			if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &children); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(children.Maxrss)/1024, "child-MiB")
		})
	}
}
