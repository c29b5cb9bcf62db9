package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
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
type Reads map[question]reply

// reply is an answer, with the version of the file that gave it if that is known.
type reply struct {
	Answer, Version string
	Failed          bool
}

// Stamp notes the versions in the tree that was read, which spares HoldIn from reading those files.
// A failure gets none, since its cause may be the machine's and pass.
func (r Reads) Stamp(tree *Tree) {
	for q, got := range r {
		if !got.Failed {
			r[q] = reply{Answer: got.Answer, Version: tree.versionOf(q.Name)}
		}
	}
}

func (t *Tree) versionOf(name string) string {
	if t.Version == nil {
		return ""
	}
	return t.Version(name)
}

// HoldIn reports whether a tree gives all the same answers.
func (r Reads) HoldIn(tree *Tree) bool {
	for q, got := range r {
		if (got.Version == "" || got.Version != tree.versionOf(q.Name)) && tree.answer(q) != got.Answer {
			return false
		}
	}
	return true
}

// Files lists the files that were read, and are there.
func (r Reads) Files() (names []string) {
	for q, got := range r {
		if q.Aspect == aspectContent && !got.Failed {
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
	// Given is set before the build, and Wants is read after it.
	Given Given
	Wants Wants
	// Decryption is set before the build too, or nothing is decrypted. Encrypted is read after it.
	Decryption *Decryption
	Encrypted  Encrypted
	mounts     []mount
	// counted holds the files that Bytes includes.
	counted map[string]bool
	// mu lets SoFar run beside the build.
	mu sync.Mutex
}

// NewRecorder starts with nothing asked.
func NewRecorder(tree *Tree) *Recorder {
	return &Recorder{tree: tree, Reads: Reads{}, counted: map[string]bool{}}
}

func (r *Recorder) note(in mount, q question, answer string, err error) {
	if in.at != "." {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Reads[q] = reply{Answer: answer, Failed: err != nil}
}

// SoFar returns the reads of a build that is still running.
func (r *Recorder) SoFar() Reads {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.Reads)
}

func (r *Recorder) Stat(name string) (fs.FileInfo, error) {
	return through(r, name, func(m mount, name string) (fs.FileInfo, error) {
		info, err := m.tree.Stat(name)
		r.note(m, question{aspectKind, name}, kindAnswer(info, err), err)
		return info, err
	})
}

func (r *Recorder) ReadDir(name string) ([]fs.DirEntry, error) {
	return through(r, name, func(m mount, name string) ([]fs.DirEntry, error) {
		entries, err := m.tree.ReadDir(name)
		r.note(m, question{aspectListing, name}, listingAnswer(entries, err), err)
		return entries, err
	})
}

// ReadRaw is ReadFile, with nothing decrypted.
func (r *Recorder) ReadRaw(name string) ([]byte, error) {
	data, err := through(r, name, func(m mount, name string) ([]byte, error) {
		data, err := m.tree.ReadFile(name)
		r.note(m, question{aspectContent, name}, contentAnswer(data, err), err)
		return data, err
	})
	if missing, ok := errors.AsType[NotFetchedError](err); ok && r.NotFetched == nil {
		r.NotFetched = missing
	}
	if !r.counted[name] {
		r.counted[name], r.Bytes = true, r.Bytes+len(data)
	}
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
		_, err = r.ReadRaw(name)
	}
	if err != nil {
		return nil, err
	}
	if len(r.mounts) > 0 {
		// A link may lead into a submodule.
		if name, err = r.Resolve(name); err != nil {
			return nil, err
		}
	}
	m := r.locate(name)
	return m.tree.root.FS().Open(m.inner(name))
}

func (r *Recorder) Lstat(name string) (fs.FileInfo, error) {
	_, _ = r.Resolve(name)
	return through(r, name, func(m mount, name string) (fs.FileInfo, error) { return m.tree.stat(name, m.tree.root.Lstat) })
}

func (r *Recorder) ReadLink(name string) (string, error) {
	_, _ = r.Resolve(name)
	m := r.locate(name)
	target, err := m.tree.root.Readlink(m.inner(name))
	return target, tidy(name, err)
}

func (r *Recorder) Resolve(name string) (string, error) {
	return through(r, name, func(m mount, name string) (string, error) {
		actual, err := m.tree.Resolve(name)
		r.note(m, question{aspectTarget, name}, fmt.Sprint(actual, err), err)
		if err != nil {
			return "", err
		}
		return path.Join(m.at, actual), nil
	})
}

// Explain words an error of the Recorder's for the user.
func (r *Recorder) Explain(name string, err error) error {
	if failure, ok := errors.AsType[sourceError](err); ok {
		return failure
	}
	m := r.locate(name)
	if m.at == "." {
		return r.tree.Explain(name, err)
	}
	return fmt.Errorf("in %s, %w", m.at, m.tree.Explain(m.inner(name), err))
}
