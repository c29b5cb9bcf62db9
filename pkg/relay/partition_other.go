//go:build !linux

package relay

import (
	"errors"
	"syscall"
)

func setDeaf(syscall.Conn, bool) error { return errors.ErrUnsupported }
