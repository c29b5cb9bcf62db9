package rendered

import (
	"fmt"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// WithPolicies copies the one policy of a fleet with one link until there are n,
// each for a namespace of its own. CUE would take seconds over so many.
func WithPolicies(f *fleet.Fleet, n int) *fleet.Fleet {
	for i := range n - 1 {
		p := f.Policies[0]
		p.Name = fmt.Sprintf("team-%04d", i)
		p.Namespaces = []string{p.Name}
		f.Policies, f.Links[0].Policies = append(f.Policies, p), append(f.Links[0].Policies, p.Name)
	}
	return f
}
