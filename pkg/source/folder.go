package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
)

// folder is read in place, as it stands.
type folder struct {
	dir        string
	skipDigest bool

	mu sync.Mutex
	// sums spares each poll from reading the files that have not changed.
	sums map[fileState]string
}

type fileState struct {
	name           string
	size, modified int64
}

func (f *folder) checkout(ctx context.Context) (*Checkout, error) {
	if err := checkTracked(f.dir); err != nil {
		return nil, err
	}
	if f.skipDigest {
		return &Checkout{Dir: f.dir}, nil
	}
	revision, err := f.resolve(ctx)
	return &Checkout{Dir: f.dir, Revision: revision}, err
}

func (f *folder) resolve(ctx context.Context) (Revision, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	files, digest, sums := os.DirFS(f.dir), sha256.New(), map[fileState]string{}
	// A file written within the clock's grain of now could change again unseen.
	settled := time.Now().Add(-2 * time.Second)
	var total int64
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case name != "." && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)):
			return nil // a build that needs it will say so
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
			return ctx.Err()
		}
		state := fileState{name, info.Size(), info.ModTime().UnixNano()}
		if info.Size() <= document.MaxFileSize {
			total += info.Size()
		}
		if total > MaxCheckoutSize {
			// A folder may hold any amount that no build reads, and hashing it would take too long.
			_, err = fmt.Fprintln(digest, state)
			return err
		}
		sum, known := f.sums[state]
		if !known {
			sum = sumOf(files, name, info)
		}
		if info.ModTime().Before(settled) && sum != "" {
			sums[state] = sum
		}
		_, err = fmt.Fprintf(digest, "%q %q\n", name, sum)
		return err
	})
	if err != nil {
		return Revision{}, err
	}
	f.sums = sums
	return Revision{Digest: hex.EncodeToString(digest.Sum(nil))}, nil
}

// sumOf stands for a file's content. It is "" for a file that no build can read.
func sumOf(files fs.FS, name string, info fs.FileInfo) string {
	if target, err := fs.ReadLink(files, name); err == nil {
		return "link to " + target
	}
	if !info.Mode().IsRegular() || info.Size() > document.MaxFileSize {
		return ""
	}
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(data)
	return string(sum[:])
}
