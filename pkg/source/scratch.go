package source

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// scratchPrefix starts the names of folders that are locked for as long as they are in use.
const scratchPrefix = "exclave-checkout-locked-"

// scratch is a temporary folder. A process that is killed cannot remove its own,
// but loses its lock on it, by which the next process knows to.
type scratch struct {
	dir  string
	lock *os.File
}

func newScratch() (*scratch, error) {
	removeAbandoned(os.TempDir())
	for {
		dir, err := os.MkdirTemp("", scratchPrefix)
		if err != nil {
			return nil, err
		}
		// Where there are no locks, no other process can take one either.
		lock, err := lockFolder(dir)
		if _, gone := os.Stat(dir); gone == nil && !errors.Is(err, errLocked) {
			return &scratch{dir, lock}, nil
		}
		// Another process took it for abandoned before it was locked.
		_ = lock.Close()
	}
}

func (s *scratch) remove() error {
	defer func() { _ = s.lock.Close() }()
	return os.RemoveAll(s.dir)
}

var errLocked = errors.New("in use")

func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		if lock, err := lockFolder(dir); err == nil {
			_ = (&scratch{dir, lock}).remove()
		}
	}
}
