package source

import (
	"fmt"
	"path"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/exclave-dev/exclave/pkg/source/clone"
)

// errCheckoutSize names the largest file, if that is known.
func errCheckoutSize(largest string) error {
	advice := "run `exclave validate` in a clone to find the largest file"
	if largest != "" {
		advice = "the largest file is " + largest
	}
	return fmt.Errorf("%w: the limit is %d GiB a checkout; move large files to Git LFS, or keep the fleet in a smaller repository (%s)",
		ErrTooLarge, MaxCheckoutSize>>30, advice)
}

func errEntries() error {
	return fmt.Errorf("%w: the limit is 1,000,000 files and folders a checkout; keep the fleet in a smaller repository", ErrTooLarge)
}

// largestFile keeps the largest of the files that it is shown.
type largestFile struct {
	name string
	size int64
}

func (l *largestFile) see(name string, size int64) {
	if size > l.size {
		l.name, l.size = name, size
	}
}

func (l *largestFile) String() string { return fmt.Sprintf("%s, of %d MiB", l.name, (l.size-1)>>20+1) }

// checkTracked holds a work tree to the limits that its commit will meet in the
// reconciler. What Git does not track will not get there, and so does not count.
func checkTracked(dir string) error {
	around, found := clone.Find(dir)
	if !found {
		return nil
	}
	tracked := around.Tracked()
	var onDisk int64
	folders := map[string]bool{".": true}
	unsized := false
	for _, entry := range tracked {
		onDisk, unsized = onDisk+int64(entry.Size), unsized || entry.Size == 0 && entry.ModifiedAt.IsZero()
		for name := path.Dir(entry.Name); !folders[name]; name = path.Dir(name) {
			folders[name] = true
		}
	}
	if len(tracked)+len(folders)-1 > maxEntries {
		return errEntries()
	}
	if onDisk <= MaxCheckoutSize && !unsized {
		return nil
	}
	// The index has the sizes on disk: none for a file that is not checked out, and too much for one in Git LFS.
	repository, err := openRepository(dir)
	if err != nil {
		return nil //nolint:nilerr // The folder can be read even if its repository cannot.
	}
	defer repository.close()
	var total int64
	var largest largestFile
	for _, entry := range tracked {
		if size, err := repository.size(entry.Hash); err == nil && entry.Mode != filemode.Submodule {
			total += size
			largest.see(entry.Name, size)
		}
	}
	if total > MaxCheckoutSize {
		return errCheckoutSize(largest.String())
	}
	return nil
}
