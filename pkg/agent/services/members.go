package services

import (
	"sync"

	"github.com/exclave-dev/exclave/pkg/agent/link"
)

// members remembers what was decoded from pods, since one pod's change is
// followed by a look at all those of its namespace.
type members struct {
	// known maps a home namespace to a map[link.Pair]member, which is never changed.
	known sync.Map
}

// of returns a member for each of a namespace's pairs, and forgets the rest.
func (m *members) of(namespace string, pairs []link.Pair) []member {
	stored, _ := m.known.Load(namespace)
	last, _ := stored.(map[link.Pair]member)
	var all []member
	next := make(map[link.Pair]member, len(last))
	for _, pair := range pairs {
		if pair.Home.Namespace != namespace {
			continue
		}
		one, known := last[pair]
		if !known {
			one = newMember(pair.Home.Decode(), pair.Host.Decode())
		}
		next[pair], all = one, append(all, one)
	}
	m.known.Store(namespace, next)
	return all
}
