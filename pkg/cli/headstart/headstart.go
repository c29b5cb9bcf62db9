// Package headstart shortens a command's start. Initialising the Kubernetes
// libraries is most of what validating a small fleet costs, and this package is
// initialised before them. Import it for that effect.
package headstart

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/exclave-dev/exclave/pkg/build/launch"
)

func init() {
	if len(os.Args) < 2 || !slices.Contains([]string{"validate", "render", "plan", "explain"}, os.Args[1]) {
		return
	}
	// The child then starts beside this process, and not after it.
	launch.Ahead()
	// A small fleet is done before the first collection, which restores the setting.
	usual := debug.SetGCPercent(600)
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
