package apply

import (
	"slices"
	"testing"
	"time"
)

func TestPrunedIsForgottenWhenOldOrBackInGit(t *testing.T) {
	objects := configMaps(0, 3)
	back, recent := Pruned{Ref: RefOf(objects[0]), At: time.Now()}, Pruned{Ref: RefOf(objects[2]), At: time.Now()}
	old := Pruned{Ref: RefOf(objects[1]), At: time.Now().Add(-2 * prunedMemory)}
	if next := (Inventory{Pruned: []Pruned{back, old, recent}}).Advance("next", objects[:1]); !slices.Equal(next.Pruned, []Pruned{recent}) {
		t.Errorf("it remembers %v", next.Pruned)
	}
}

func TestABackupIsNoLateWrite(t *testing.T) {
	for name, test := range map[string]struct {
		lastWritten, writtenAt, createdAt int64
		want                              bool
	}{
		"a late write":                        {1000, 1060, 1060, true},
		"a late write behind a slow webhook":  {1000, 1060, 1070, true},
		"an object that the watch had hidden": {0, 1000, 1000, true},
		"a late write in the same second":     {1000, 1000, 1000, true},
		"the latest backup":                   {1000, 1000, 1002, false},
		"an older backup":                     {1000, 400, 1060, false},
		"a backup of what was not seen":       {0, 400, 1060, false},
	} {
		if got := (Pruned{Written: test.lastWritten}).cameByLateWrite(&sighting{writtenAt: test.writtenAt, createdAt: test.createdAt}); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
