// The race detector maps far more memory than any limit.
//go:build !race

package child

import "syscall"

// capAllocations has the kernel refuse one huge allocation, which could fill the
// machine before the child next looks at its size.
func capAllocations(bytes int64) {
	// It fails only where a lower limit is in force already.
	_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: uint64(bytes), Max: uint64(bytes)})
}
