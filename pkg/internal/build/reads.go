package build

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/exclave-dev/exclave/pkg/internal/document"
)

// question is one thing that a build asked of the files.
type question struct {
	Aspect aspect
	Name   string
}

type aspect int

const (
	aspectKind aspect = iota
	aspectContent
	aspectListing
	aspectTarget
)

// reads is all that a build asked, with the answers. A miss is an answer too. A
// build that would get the same answers would give the same result.
type reads map[question]string

func (r reads) holdIn(files *tree) bool {
	for q, answer := range r {
		if files.answer(q) != answer {
			return false
		}
	}
	return true
}

func (t *tree) answer(q question) string {
	switch q.Aspect {
	case aspectKind:
		return kindAnswer(t.Stat(q.Name))
	case aspectContent:
		return contentAnswer(t.ReadFile(q.Name))
	case aspectListing:
		return listingAnswer(t.ReadDir(q.Name))
	default:
		return fmt.Sprint(t.resolve(q.Name))
	}
}

func kindAnswer(info fs.FileInfo, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(info.Mode().Type(), info.Size() > document.MaxFileSize)
}

func contentAnswer(data []byte, err error) string {
	if err != nil {
		return err.Error()
	}
	sum := sha256.Sum256(data)
	return string(sum[:])
}

func listingAnswer(entries []fs.DirEntry, err error) string {
	var listing strings.Builder
	for _, entry := range entries {
		fmt.Fprintf(&listing, "%d %s/", entry.Type(), entry.Name())
	}
	return contentAnswer([]byte(listing.String()), err)
}

var errReadTooMuch = errors.New("takes the build past the limit of 1 GiB a checkout")

// recorder is a tree as a file system that notes what is asked of it.
type recorder struct {
	files *tree
	reads reads
	bytes int
}

func newRecorder(files *tree) *recorder { return &recorder{files: files, reads: reads{}} }

func (r *recorder) Stat(name string) (fs.FileInfo, error) {
	info, err := r.files.Stat(name)
	r.reads[question{aspectKind, name}] = kindAnswer(info, err)
	return info, err
}

func (r *recorder) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := r.files.ReadDir(name)
	r.reads[question{aspectListing, name}] = listingAnswer(entries, err)
	return entries, err
}

func (r *recorder) ReadFile(name string) ([]byte, error) {
	data, err := r.files.ReadFile(name)
	q := question{aspectContent, name}
	if _, again := r.reads[q]; !again {
		r.bytes += len(data)
	}
	r.reads[q] = contentAnswer(data, err)
	if r.bytes > maxBytesRead {
		return nil, tidy(name, errReadTooMuch)
	}
	return data, err
}

func (r *recorder) Open(name string) (fs.File, error) {
	info, err := r.Stat(name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		_, err = r.ReadDir(name)
	} else {
		_, err = r.ReadFile(name)
	}
	if err != nil {
		return nil, err
	}
	return r.files.root.FS().Open(name)
}

func (r *recorder) Lstat(name string) (fs.FileInfo, error) {
	_, _ = r.resolve(name)
	info, err := r.files.root.Lstat(name)
	return info, tidy(name, err)
}

func (r *recorder) ReadLink(name string) (string, error) {
	_, _ = r.resolve(name)
	target, err := r.files.root.Readlink(name)
	return target, tidy(name, err)
}

func (r *recorder) resolve(name string) (string, error) {
	actual, err := r.files.resolve(name)
	r.reads[question{aspectTarget, name}] = fmt.Sprint(actual, err)
	return actual, err
}
