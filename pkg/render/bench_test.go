package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/rendered"
)

// BenchmarkFleet renders every cluster. The time for each should not grow with the fleet.
func BenchmarkFleet(b *testing.B) {
	for _, stores := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint("stores=", stores), func(b *testing.B) {
			var cue strings.Builder
			for i := range stores {
				fmt.Fprintf(&cue, "clusters: \"store-%d\": metadata: labels: tier: \"store\"\n", i)
			}
			in := render.Input{
				Fleet: rendered.Fleet(b, cue.String()+`
					clusters: hq: {}
					peerings: stores: spec: {home: "hq", hosts: matchLabels: tier: "store", agent: runIn: "Host"}
					policies: shop: spec: {home: "hq", namespaces: ["shop"], apiAccess: "Host"}`),
				Manifests: map[string][]object.Object{"hq": rendered.Manifests(b, rbac("RoleBinding shop/b "+toTill("ClusterRole", "edit")))},
			}
			for b.Loop() {
				for _, cluster := range in.Fleet.Clusters {
					render.Reads(in.Fleet, cluster.Name)
					rendered.Cluster(b, in, cluster.Name)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*stores), "µs/store")
		})
	}
}

func BenchmarkManifests(b *testing.B) {
	documents := make([]string, 1000)
	for i := range documents {
		documents[i] = fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: app-%d, labels: {app: a}}, data: {text: %s}}", i, strings.Repeat("x", 1000))
	}
	in := render.Input{
		Fleet:     rendered.Fleet(b, "clusters: one: {}"),
		Manifests: map[string][]object.Object{"one": rendered.Manifests(b, strings.Join(documents, "\n---\n"))},
	}
	for b.Loop() {
		rendered.Cluster(b, in, "one")
	}
}
