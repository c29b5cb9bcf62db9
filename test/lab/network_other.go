//go:build !linux

package lab

import (
	"errors"
	"testing"
	"time"
)

func (n network) enter(open func() error) error {
	if n != "" {
		return errors.New("whole clusters need Linux")
	}
	return open()
}

// Delay needs whole clusters, which run only on Linux.
func (*Cluster) Delay(t testing.TB, _ time.Duration) { Missing(t, "a delay needs Linux") }
