package cli

import (
	"fmt"
	"strings"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
)

// changeCounts counts what was done to some objects.
type changeCounts struct {
	Created  int `json:"created"`
	Updated  int `json:"updated"`
	Repaired int `json:"repaired"`
	Deleted  int `json:"deleted"`
}

func (t *changeCounts) add(changes ...apply.Change) {
	for _, change := range changes {
		switch change.Action {
		case apply.Created:
			t.Created++
		case apply.Updated:
			t.Updated++
		case apply.Repaired:
			t.Repaired++
		case apply.Deleted:
			t.Deleted++
		case apply.Drifted, apply.Confirmed:
		}
	}
}

func (t changeCounts) plus(more changeCounts) changeCounts {
	return changeCounts{t.Created + more.Created, t.Updated + more.Updated, t.Repaired + more.Repaired, t.Deleted + more.Deleted}
}

func (t changeCounts) String() string {
	var parts []string
	for i, n := range []int{t.Created, t.Updated, t.Repaired, t.Deleted} {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, []apply.Action{apply.Created, apply.Updated, apply.Repaired, apply.Deleted}[i]))
		}
	}
	return strings.Join(parts, ", ")
}
