//go:build !linux

package build

import "os"

func capAllocations(int64) {}

func executable() (string, error) { return os.Executable() }
