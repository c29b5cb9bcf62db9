package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"sync"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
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

// Reads is all that a build asked, with the answers. A miss is an answer too. A
// build that would get the same answers would give the same result.
type Reads map[question]string

// HoldIn reports whether a tree gives all the same answers.
func (r Reads) HoldIn(tree *Tree) bool {
	for q, answer := range r {
		if tree.answer(q) != answer {
			return false
		}
	}
	return true
}

// Files lists the files that were read, and are there.
func (r Reads) Files() (names []string) {
	for q, answer := range r {
		// An error's answer is its text, which starts with the operation.
		if q.Aspect == aspectContent && !strings.HasPrefix(answer, "open ") {
			names = append(names, q.Name)
		}
	}
	return names
}

func (t *Tree) answer(q question) string {
	switch q.Aspect {
	case aspectKind:
		return kindAnswer(t.Stat(q.Name))
	case aspectContent:
		return contentAnswer(t.ReadFile(q.Name))
	case aspectListing:
		return listingAnswer(t.ReadDir(q.Name))
	default:
		return fmt.Sprint(t.Resolve(q.Name))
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

// MaxBytesRead is the most that one build may read.
const MaxBytesRead = 1 << 30

// ErrReadTooMuch refuses the file that goes past it.
var ErrReadTooMuch = errors.New("takes the build past the limit of 1 GiB a checkout")

// Recorder is a tree as a file system that notes what is asked of it.
type Recorder struct {
	tree  *Tree
	Reads Reads
	Bytes int
	// NotFetched is about the first file that was read and that a partial clone lacks.
	NotFetched error
	// mu lets SoFar run beside the build.
	mu sync.Mutex
}

// NewRecorder starts with nothing asked.
func NewRecorder(tree *Tree) *Recorder { return &Recorder{tree: tree, Reads: Reads{}} }

func (r *Recorder) note(q question, answer string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Reads[q] = answer
}

// SoFar returns the reads of a build that is still running.
func (r *Recorder) SoFar() Reads {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.Reads)
}

func (r *Recorder) Stat(name string) (fs.FileInfo, error) {
	info, err := r.tree.Stat(name)
	r.note(question{aspectKind, name}, kindAnswer(info, err))
	return info, err
}

func (r *Recorder) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := r.tree.ReadDir(name)
	r.note(question{aspectListing, name}, listingAnswer(entries, err))
	return entries, err
}

func (r *Recorder) ReadFile(name string) ([]byte, error) {
	data, err := r.tree.ReadFile(name)
	if missing, ok := errors.AsType[NotFetchedError](err); ok && r.NotFetched == nil {
		r.NotFetched = missing
	}
	q := question{aspectContent, name}
	if _, again := r.Reads[q]; !again {
		r.Bytes += len(data)
	}
	r.note(q, contentAnswer(data, err))
	if r.Bytes > MaxBytesRead {
		return nil, tidy(name, ErrReadTooMuch)
	}
	return data, err
}

func (r *Recorder) Open(name string) (fs.File, error) {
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
	return r.tree.root.FS().Open(name)
}

func (r *Recorder) Lstat(name string) (fs.FileInfo, error) {
	_, _ = r.Resolve(name)
	return r.tree.stat(name, r.tree.root.Lstat)
}

func (r *Recorder) ReadLink(name string) (string, error) {
	_, _ = r.Resolve(name)
	target, err := r.tree.root.Readlink(name)
	return target, tidy(name, err)
}

func (r *Recorder) Resolve(name string) (string, error) {
	actual, err := r.tree.Resolve(name)
	r.note(question{aspectTarget, name}, fmt.Sprint(actual, err))
	return actual, err
}

// Explain is the Tree's.
func (r *Recorder) Explain(name string, err error) error { return r.tree.Explain(name, err) }
