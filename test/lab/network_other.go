//go:build !linux

package lab

import "errors"

func (n network) enter(open func() error) error {
	if n != "" {
		return errors.New("whole clusters need Linux")
	}
	return open()
}
