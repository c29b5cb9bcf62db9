package apply

import (
	"testing"

	"github.com/exclave-dev/exclave/pkg/object"
)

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
		if got := cameByLateWrite(object.Pruned{Written: test.lastWritten}, &liveObject{writtenAt: test.writtenAt, createdAt: test.createdAt}); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
