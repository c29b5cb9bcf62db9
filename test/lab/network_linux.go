package lab

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// enter calls open on a thread inside the namespace. Sockets stay where they were opened.
func (n network) enter(open func() error) error {
	if n == "" {
		return open()
	}
	namespace, err := os.Open(string(n))
	if err != nil {
		return err
	}
	defer namespace.Close()
	done := make(chan error)
	go func() {
		// Never unlocked, so the thread ends with this goroutine and runs no other.
		runtime.LockOSThread()
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			done <- fmt.Errorf("entering %s: %w", n, err)
			return
		}
		done <- open()
	}()
	return <-done
}
