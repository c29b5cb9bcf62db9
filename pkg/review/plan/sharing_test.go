package plan

import (
	"strings"
	"testing"
)

func TestRisksOfASharedNamespace(t *testing.T) {
	const (
		hosts = "clusters: {hq: {}, shop: {}, vault: {}}\n" + `peerings: p: spec: {home: "hq", hosts: names: ["shop", "vault"]}` + "\n"
		rest  = `policies: rest: spec: {home: "hq", namespaces: ["pay"], hosts: names: ["shop"]}` + "\n"
		cards = `policies: cards: spec: {home: "hq", namespaces: ["pay"], hosts: names: ["vault"], podSelector: matchLabels: data: "cards"}` + "\n"
	)
	for name, test := range map[string]struct{ before, after, want string }{
		"no change":                 {rest + cards, cards + rest, "No changes"},
		"a policy goes":             {rest + cards, rest, "! Pods that OffloadPolicy cards took at hq may now fall to rest, and reach shop"},
		"a policy takes less":       {rest + cards, rest + strings.Replace(cards, `data: "cards"`, `data: "pins"`, 1), "may now fall to rest"},
		"a policy gains a host":     {rest + cards, rest + strings.Replace(cards, `["vault"]`, `["vault", "shop"]`, 1), "! Other pods of namespace pay at hq may now reach shop"},
		"a second one for the host": {cards, cards + strings.Replace(rest, "shop", "vault", 1), "may now reach vault, and take their Secrets: those of OffloadPolicy rest."},
		"a rename":                  {cards, strings.Replace(cards, "policies: cards", "policies: chips", 1), "-may now"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, strings.Join(planOf(t, revision{cue: hosts + test.before}, revision{cue: hosts + test.after}).Text(), "\n"), []string{test.want})
		})
	}
}
