package fleet_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

const header = "apiVersion: exclave.dev/v1alpha1\n"

// shopsInYAML gives each shop a peering, a policy and a guardrail of its own.
func shopsInYAML(count int) fstest.MapFS {
	var b strings.Builder
	for i := range count {
		b.WriteString(strings.ReplaceAll("---\n"+header+"kind: Cluster\nmetadata: {name: shop-N, labels: {tier: shop, site: sN}}\nspec: {delivery: Pull}\n"+
			"---\n"+header+"kind: Peering\nmetadata: {name: shop-N}\nspec: {home: hub, hosts: {matchLabels: {tier: shop, site: sN}}}\n"+
			"---\n"+header+"kind: OffloadPolicy\nmetadata: {name: shop-N}\nspec: {home: hub, namespaces: [till-N-*], hosts: {names: [shop-N]}}\n"+
			"---\n"+header+"kind: Guardrail\nmetadata: {name: shop-N}\nspec: {namespaces: [till-N-*], hostsMustMatch: {matchLabels: {site: sN}}}\n", "N", fmt.Sprint(i)))
	}
	return withBase(map[string]string{"clusters/shops.yaml": b.String()})
}

func shopsInCUE(count int) fstest.MapFS {
	return withBase(map[string]string{"clusters/shops.cue": fmt.Sprintf(`package fleet
import "list"
for i in list.Range(0, %d, 1) {
	clusters: "shop-\(i)": {metadata: labels: tier: "shop", spec: delivery: "Pull"}
}
peerings: shops: spec: {home: "hub", hosts: matchLabels: tier: "shop"}
policies: till: spec: {home: "hub", namespaces: ["till"], hosts: matchLabels: tier: "shop"}
guardrails: till: spec: {hostsMustMatch: matchLabels: tier: "shop", surviveLossOf: "cluster"}
`, count)})
}

func shopsUnderRules(count int) fstest.MapFS {
	repo := shopsInYAML(count)
	repo["clusters/rules.cue"] = &fstest.MapFile{Data: []byte("package fleet\nclusters: [_]: spec: wave: <=3\n")}
	return repo
}

// Ten times the clusters may cost at most twelve times the time and memory.
func BenchmarkLoad(b *testing.B) {
	for _, form := range []struct {
		name string
		repo func(int) fstest.MapFS
	}{{"yaml", shopsInYAML}, {"cue", shopsInCUE}, {"both", shopsUnderRules}} {
		for _, count := range []int{2, 100, 1000} {
			b.Run(fmt.Sprintf("%s/%d", form.name, count), func(b *testing.B) {
				repo := form.repo(count)
				b.ReportAllocs()
				for b.Loop() {
					if f, problems := fleet.Load(repo, "clusters"); f == nil || len(f.Links) != count+2 {
						b.Fatal(problems)
					}
				}
			})
		}
	}
}

func TestEachShopGetsItsOwnPolicy(t *testing.T) {
	f, problems := fleet.Load(shopsUnderRules(30), "clusters")
	if len(problems) > 0 || len(f.Links) != 32 {
		t.Fatal(problems)
	}
	for _, link := range f.Links[2:] {
		if link.Peering != link.Host || len(link.Policies) != 1 || link.Policies[0] != link.Host {
			t.Errorf("link = %+v", link)
		}
	}
}

func TestLimitOfClusters(t *testing.T) {
	var b strings.Builder
	for i := range 4998 {
		fmt.Fprintf(&b, "---\n%skind: Cluster\nmetadata: {name: c%d}\n", header, i)
	}
	for name, repo := range map[string]fstest.MapFS{"yaml": withBase(map[string]string{"clusters/many.yaml": b.String()}), "cue": shopsInCUE(4998)} {
		if _, problems := fleet.Load(repo, "clusters"); len(problems) != 1 || !strings.Contains(problems[0].Message, "limit of 5,000 clusters") {
			t.Errorf("%s: %v", name, problems)
		}
	}
}
