package cli

import "testing"

func TestALargerHeapGetsLessRoomToGrow(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 50, 20: 50, 25: 40, 40: 25, 4000: 20} {
		if got := gcPercent(liveMiB << 20); got != want {
			t.Errorf("%d MiB: got %d%%, want %d%%", liveMiB, got, want)
		}
	}
}

func TestAnAgentsHeapGetsTheSameRoomAtMostSizes(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 150, 20: 100, 100: 20, 4000: 15} {
		if got := agentGCPercent(liveMiB << 20); got != want {
			t.Errorf("%d MiB: got %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
