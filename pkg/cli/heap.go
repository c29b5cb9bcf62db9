package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// gcPercent lets a heap grow by about 10 MiB between collections, within a fifth and a half of its size. A reconciler is
// idle for most of its life, so its size matters more than its processor time; but a small heap would only be collected often.
func gcPercent(liveBytes uint64) int {
	const headroom = 10 << 20
	return int(min(max(100*headroom/max(liveBytes, 1), 20), 50))
}

// agentGCPercent gives an agent more room, about 20 MiB, since a pod waits for it and a burst would have a small heap collected all the time.
func agentGCPercent(liveBytes uint64) int {
	const headroom = 20 << 20
	return int(min(max(100*headroom/max(liveBytes, 1), 15), 150))
}

// paceGC follows the size of the heap until ctx ends, unless the user has set GOGC. Go takes its percentage of the stacks too.
func paceGC(ctx context.Context, percentFor func(liveBytes uint64) int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}, 0
	for tick := time.Tick(time.Second); ctx.Err() == nil; {
		metrics.Read(live)
		if percent := percentFor(live[0].Value.Uint64() + live[1].Value.Uint64()); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}
