// Package filelock takes the same advisory lock as flock(1).
package filelock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Acquire waits for the lock on path. Closing the file releases it.
func Acquire(ctx context.Context, path string) (*os.File, error) {
	// In a sticky folder, Linux refuses O_CREAT on another user's file.
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o644)
	}
	if err != nil {
		return nil, err
	}
	locked := make(chan error)
	go func() {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
		select {
		case locked <- err:
		case <-ctx.Done():
			// flock cannot be interrupted, so a lock that comes too late is given back.
			_ = file.Close()
		}
	}()
	select {
	case err := <-locked:
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return file, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
