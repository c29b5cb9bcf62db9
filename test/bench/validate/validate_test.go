//go:build unix

// Package validate measures the commands that need no cluster.
package validate

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

const root = "../../.."

// cost is a command's wall time, and the peak memory of its largest process.
type cost struct {
	time time.Duration
	mib  float64
}

func run(b *testing.B, command ...string) cost {
	b.Helper()
	cmd, start := exec.CommandContext(b.Context(), command[0], command[1:]...), time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, output)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		peak /= 1024
	}
	return cost{time.Since(start), peak}
}

// medians runs commands in turn, so that a busy moment slows them all alike.
func medians(b *testing.B, rounds int, commands ...[]string) []cost {
	costs := make([][]cost, len(commands))
	for range rounds {
		for i, command := range commands {
			costs[i] = append(costs[i], run(b, command...))
		}
	}
	middle := make([]cost, len(commands))
	for i := range costs {
		slices.SortFunc(costs[i], func(a, b cost) int { return int(a.time - b.time) })
		middle[i] = costs[i][rounds/2]
	}
	return middle
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// BenchmarkValidate sets validate beside the two tools whose work it does. Its ratio should be at most 1.
func BenchmarkValidate(b *testing.B) {
	for sample, folder := range map[string]string{"mlops": "apps/pipelines", "edge": "apps/checkout"} {
		b.Run(sample, func(b *testing.B) {
			dir := filepath.Join(b.TempDir(), sample)
			err := os.CopyFS(dir, os.DirFS(filepath.Join(root, "examples", sample)))
			if sample == "edge" {
				err = errors.Join(err, os.WriteFile(filepath.Join(dir, folder, "kustomization.yaml"), []byte("resources: [rbac.yaml]\n"), 0o600))
			}
			schemas, errSchemas := filepath.Glob(filepath.Join(root, "schemas/*.cue"))
			files, errFiles := filepath.Glob(filepath.Join(dir, "clusters/*"))
			must.Succeed(b, errors.Join(err, errSchemas, errFiles))
			commands := [][]string{
				{lab.Binary(b), "validate", dir},
				slices.Concat([]string{lab.Tool(b, "cue"), "vet", "-c"}, schemas, files),
				{lab.Tool(b, "kustomize"), "build", filepath.Join(dir, folder)},
			}
			for b.Loop() {
				costs := medians(b, 21, commands...)
				peers := costs[1].time + costs[2].time
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(milliseconds(costs[0].time), "validate-ms")
				b.ReportMetric(milliseconds(peers), "cue+kustomize-ms")
				b.ReportMetric(float64(costs[0].time)/float64(peers), "ratio")
			}
		})
	}
}

// BenchmarkGrowth compares 1,000 clusters with 100. Both ratios should be at most 12.
func BenchmarkGrowth(b *testing.B) {
	small, large := shops(b, 100), shops(b, 1000)
	for _, command := range [][]string{{"validate"}, {"plan", "--base", "main~1"}} {
		b.Run(command[0], func(b *testing.B) {
			command := append([]string{lab.Binary(b)}, command...)
			for b.Loop() {
				costs := medians(b, 3, slices.Concat(command, []string{small}), slices.Concat(command, []string{large}))
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(milliseconds(costs[0].time), "ms/100")
				b.ReportMetric(milliseconds(costs[1].time), "ms/1000")
				b.ReportMetric(float64(costs[1].time)/float64(costs[0].time), "time-ratio")
				b.ReportMetric(costs[0].mib, "MiB/100")
				b.ReportMetric(costs[1].mib, "MiB/1000")
				b.ReportMetric(costs[1].mib/costs[0].mib, "memory-ratio")
			}
		})
	}
}

// shops returns a repository with a home and its shops, which share a
// kustomization. Its last commit offloads a namespace to them all, and changes
// that kustomization.
func shops(b *testing.B, n int) string {
	fleet := func(namespaces string) string {
		return fmt.Sprintf(`package fleet

import "list"

fleet: {metadata: name: "shops", spec: image: "example.com/exclave:1"}
clusters: hq: spec: manifests: ["apps/checkout"]
for i in list.Range(0, %d, 1) {
	clusters: "shop-\(i)": {metadata: labels: tier: "shop", spec: manifests: ["base"]}
}
peerings: shops: spec: {home: "hq", hosts: matchLabels: tier: "shop", agent: runIn: "Host"}
policies: shops: spec: {home: "hq", namespaces: [%s], apiAccess: "Host"}
`, n-1, namespaces)
	}
	base := func(version int) (text string) {
		for i := range 20 {
			text += fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: app-%d}\ndata: {version: v%d}\n", i, version*i)
		}
		return text
	}
	server, files := gitserver.Start(b, gitserver.Options{}), gitserver.ReadFiles(b, filepath.Join(root, "examples/edge"))
	files["clusters/fleet.cue"], files["base/apps.yaml"] = fleet(`"web"`), base(1)
	files["base/kustomization.yaml"] = "namespace: default\nresources: [apps.yaml]\n"
	server.Commit(b, files)
	server.Commit(b, gitserver.Files{"clusters/fleet.cue": fleet(`"web", "checkout"`), "base/apps.yaml": base(2)})
	return server.Dir
}
