package explain

import (
	"strings"
	"testing"
)

func TestASharedNamespace(t *testing.T) {
	f := load(t, "f.cue", `clusters: {hq: {}, shop: {}, vault: {}}
		peerings: p: spec: {home: "hq", hosts: names: list.Concat([["shop"], ["vault"]])}
		policies: rest: spec: {home: "hq", namespaces: ["pay", "web"], hosts: names: ["shop"]}
		policies: cards: spec: {home: "hq", namespaces: ["pay"], hosts: names: ["vault"], podSelector: matchLabels: data: "cards"}`)
	shared := ForNamespace(f, "pay", all).Text()
	for _, want := range []string{"under OffloadPolicy cards", "under OffloadPolicy rest", "except those that OffloadPolicy cards takes", "others follow another policy"} {
		if !strings.Contains(shared, want) {
			t.Errorf("want %q in\n%s", want, shared)
		}
	}
	if alone := ForNamespace(f, "web", all).Text(); strings.Contains(alone, "cards") {
		t.Errorf("a policy of another namespace shows in\n%s", alone)
	}
}
