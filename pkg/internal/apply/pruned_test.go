package apply

import (
	"slices"
	"testing"
	"time"
)

func TestPrunedIsForgottenWhenOldOrBackInGit(t *testing.T) {
	objects := configMaps(0, 3)
	back, old, recent := Pruned{RefOf(objects[0]), time.Now()}, Pruned{RefOf(objects[1]), time.Now().Add(-2 * prunedMemory)}, Pruned{RefOf(objects[2]), time.Now()}
	if next := (Inventory{Pruned: []Pruned{back, old, recent}}).Advance("next", objects[:1]); !slices.Equal(next.Pruned, []Pruned{recent}) {
		t.Errorf("it remembers %v", next.Pruned)
	}
}
