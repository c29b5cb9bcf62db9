package build

import "syscall"

// capAllocations has the kernel refuse one huge allocation, which could fill the
// machine before the child next looks at its size.
func capAllocations(bytes int64) {
	// It fails only where a lower limit is in force already.
	_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: uint64(bytes), Max: uint64(bytes)})
}

// executable still names this very program after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }
