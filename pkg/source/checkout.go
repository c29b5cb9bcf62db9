package source

import (
	"errors"
	"sync"

	"github.com/exclave-dev/exclave/pkg/source/signature"
)

// Checkout is a repository's files on disk, to be read and never written.
type Checkout struct {
	Dir      string
	Revision Revision
	// Signed is set under VerifyKeys.
	Signed  *signature.Commit
	objects signedObjects

	mu sync.Mutex
	// files is nil for the user's own folder, and after Close.
	files *extracted
	// next is the checkout that was made from this one, and spare the folder of the one that this was made from.
	// Two folders take turns, so that a commit writes only what has changed, however many files there are.
	next  *Checkout
	spare *extracted
}

// extracted is a temporary folder, and the tree that was written to it.
type extracted struct {
	*scratch
	top *tree
}

func (e *extracted) remove() error {
	if e == nil {
		return nil
	}
	return e.scratch.remove()
}

// Close lets go of the files. They are removed, unless they are the user's own folder, or else when the next checkout is closed.
func (c *Checkout) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	files, spare, next := c.files, c.spare, c.next
	c.files, c.spare, c.next = nil, nil, nil
	if next != nil && next.keepSpare(files) {
		files = nil
	}
	return errors.Join(files.remove(), spare.remove())
}

func (c *Checkout) keepSpare(spare *extracted) (kept bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files == nil {
		return false
	}
	c.spare = spare
	return true
}

// takeFolder returns the spare folder, or else a new one. The caller holds mu.
func (c *Checkout) takeFolder() (*extracted, error) {
	if spare := c.spare; spare != nil {
		c.spare = nil
		return spare, nil
	}
	empty, err := newScratch()
	return &extracted{scratch: empty}, err
}
