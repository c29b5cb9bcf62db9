package object

import (
	"slices"
	"strings"
)

// Secrets is texts that no output may hold, the longest first.
type Secrets []string

// Secrets lists the values of the inventory's Secrets and of its hidden fields.
func (inv Inventory) Secrets() (all Secrets) {
	for _, entry := range inv.Entries {
		paths := entry.Hidden
		if entry.Ref().Is("", "Secret") {
			paths = paths.Union(Paths{{"data"}, {"stringData"}})
		}
		if len(paths) > 0 {
			all = append(all, paths.texts(decode(entry.JSON))...)
		}
	}
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) })
	return all
}

// Conceal puts *** in place of each of them in a text.
func (s Secrets) Conceal(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}
