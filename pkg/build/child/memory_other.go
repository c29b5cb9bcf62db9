//go:build !linux || race

package child

func capAllocations(int64) {}
