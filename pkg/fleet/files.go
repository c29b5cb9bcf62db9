package fleet

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"path"
	"strings"
	"syscall"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
)

var (
	errOutside   = errors.New("it leads out of the repository; put the file itself here")
	errLinkLoop  = errors.New("its symbolic links go round in a loop; put the file itself here")
	errIrregular = errors.New("it is not a regular file; remove it")
	errTooLarge  = errors.New(document.TooLarge)
)

// readFolder reads every fleet file, and reports whether the folder is there.
func (l *loader) readFolder() bool {
	dir, err := l.resolve(l.dir)
	if err == nil {
		_, err = fs.ReadDir(l.repo, dir)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		l.add(nil, fileProblem(l.dir, "there is no such folder; name the fleet's folder with --path, or start one with 'exclave init'"))
	case errors.Is(err, errOutside):
		l.add(nil, fileProblem(l.dir, "this folder is outside the repository; give --path from the repository's root"))
	case err != nil:
		l.add(nil, fileProblem(l.dir, "cannot read the fleet's folder: %s", cause(err)))
	default:
		l.walk(dir, map[string]bool{dir: true})
	}
	return err == nil
}

// walk reads each file once, however many symbolic links lead to it.
func (l *loader) walk(dir string, seen map[string]bool) {
	entries, err := fs.ReadDir(l.repo, dir)
	if err != nil {
		l.addForeign(kindFleet, fileProblem(dir, "cannot read this folder: %s", cause(err)))
	}
	for _, entry := range entries {
		written := path.Join(dir, entry.Name())
		wanted := isCUE(written) || document.IsData(written)
		if leftover(entry.Name(), wanted) {
			continue
		}
		name, isDir := written, entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 {
			if name, isDir, err = l.follow(written); err != nil {
				if wanted || path.Ext(written) == "" {
					l.addForeign(kindFleet, fileProblem(written, "cannot follow this symbolic link: %s", cause(err)))
				}
				continue
			}
		}
		if seen[name] || !isDir && !wanted {
			continue
		}
		seen[name] = true
		if isDir {
			l.walk(name, seen)
		} else if data, err := l.readFile(name); err != nil {
			l.addForeign(kindFleet, fileProblem(name, "cannot read this file: %s", cause(err)))
		} else if isCUE(written) {
			l.readCUE(name, data)
		} else {
			l.readData(name, data)
		}
	}
}

// leftover reports whether a name is a tool's own. A hidden file that is named
// like a fleet file is read, because a policy that is skipped gets pruned.
func leftover(name string, wanted bool) bool {
	if wanted {
		return strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "~$")
	}
	return document.Ignored(name) || name == "cue.mod"
}

func isCUE(name string) bool {
	return strings.EqualFold(path.Ext(name), ".cue") && !strings.HasSuffix(name, "_tool.cue")
}

func (l *loader) readFile(name string) ([]byte, error) {
	switch info, err := fs.Stat(l.repo, name); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errIrregular
	case info.Size() > document.MaxFileSize:
		return nil, errTooLarge
	}
	file, err := l.repo.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, document.MaxFileSize+1))
}

// cueFolder yields the CUE files of a folder that an import names.
func (l *loader) cueFolder(dir string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		var entries []fs.DirEntry
		actual, err := l.resolve(dir)
		if err == nil {
			entries, err = fs.ReadDir(l.repo, actual)
		}
		// Otherwise the import is reported as not found.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errOutside) && !errors.Is(err, syscall.ENOTDIR) {
			l.add(nil, fileProblem(dir, "cannot read this folder: %s", cause(err)))
		}
		for _, entry := range entries {
			if !isCUE(entry.Name()) || document.Ignored(entry.Name()) {
				continue
			}
			var data []byte
			name, err := l.resolve(path.Join(dir, entry.Name()))
			if err == nil {
				data, err = l.readFile(name)
			}
			if err != nil {
				l.add(nil, fileProblem(path.Join(dir, entry.Name()), "cannot read this file: %s", cause(err)))
			} else if !yield(name, data) {
				return
			}
		}
	}
}

// cause leaves out the path, which the problem's position gives.
func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
