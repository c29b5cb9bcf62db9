package lockfile

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/fuzz"
)

// Whatever is read, also through a conflict, is written back as a file that gives the same pins.
func FuzzSettle(f *testing.F) {
	file := fixture(f)
	fuzz.Seed(f, file, strings.Replace(file, "    resolved: 1.10.3\n", "<<<<<<< ours\n    resolved: 1.10.3\n=======\n    resolved: 1.10.4\n>>>>>>> theirs\n", 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		lock, err := Settle(data)
		if err != nil {
			return
		}
		written := lock.Format()
		again, err := Parse(written)
		if err != nil || !maps.Equal(again.Pins, lock.Pins) || !bytes.Equal(again.Format(), written) {
			t.Errorf("read %+v\nwrote %s\nand then read %+v, %v", lock, written, again, err)
		}
	})
}
