package explain

import (
	"strings"
	"testing"
)

func TestWhatHostsCanAddAndLend(t *testing.T) {
	f := load(t, "fleet.cue", `clusters: {hq: {}, spot: {}, reserved: spec: hosting: priorityClasses: list.Concat([["urgent"]])}
		peerings: reserved: spec: {home: "hq", hosts: names: ["reserved"]}
		peerings: spot: spec: {home: "hq", hosts: names: ["spot"], nodes: {mode: "Pool", pools: [
			{name: "h100", selector: {}, elastic: {nodeCapacity: {cpu: 8, memory: "32Gi", "nvidia.com/gpu": 8}, maxNodes: 4}},
		]}}
		policies: train: spec: {home: "hq", namespaces: ["train"]}`)
	text := ForNamespace(f, "train", all).Text() + Topology(f, all).Text()
	for _, want := range []string{
		"Can add     spot, pool h100: up to 4 × (8 cpu, 32Gi memory, 8 nvidia.com/gpu)\n",
		"Priority    holds in reserved for urgent; other classes count as 0\n",
		"Pool, Tunnel, agent at home, elastic",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}
