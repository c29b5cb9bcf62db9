package plan

import (
	"strings"
	"testing"
)

func TestLendingAndGrowing(t *testing.T) {
	lends := func(classes string) string {
		return offloaded + "clusters: shop: spec: hosting: priorityClasses: [" + classes + "]\n"
	}
	grows := func(nodes string) string {
		return offloaded + `peerings: p: spec: nodes: elastic: {nodeCapacity: {cpu: 8, memory: "1Gi"}, maxNodes: ` + nodes + "}\n"
	}
	for name, test := range map[string]struct {
		before, after string
		want          []string
	}{
		"a class is lent":       {lends(`"low"`), lends(`"low", "urgent"`), []string{"In shop, offloaded pods may now preempt other work, with the priority of urgent"}},
		"a class is taken back": {lends(`"low", "urgent"`), lends(`"low"`), []string{"0 risks"}},
		"a pool may grow more":  {grows("2"), grows("20"), []string{"0 risks", "nodes.elastic.maxNodes"}},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, strings.Join(planOf(t, revision{cue: test.before}, revision{cue: test.after}).Text(), "\n"), test.want)
		})
	}
}
