package starter

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
)

var fleetFile = regexp.MustCompile(`(?m)apiVersion\W+exclave\.dev/|^package fleet\b`)

// Outcome is what became of one file.
type Outcome struct {
	Path string
	// Kept says that this file was there already, and nothing was written in its place.
	Kept bool
}

// Write creates those of the files from Files that the repository lacks. A fleet
// in files of other names counts as there.
func Write(dir string, files []File) ([]Outcome, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var outcomes []Outcome
	if existing := findFleet(root.FS(), path.Dir(files[0].Path)); existing != "" {
		outcomes, files = append(outcomes, Outcome{existing, true}), files[1:]
	}
	for _, file := range files {
		if err := root.MkdirAll(path.Dir(file.Path), 0o755); err != nil {
			return outcomes, err
		}
		err := create(root, file)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return outcomes, err
		}
		outcomes = append(outcomes, Outcome{file.Path, err != nil})
	}
	return outcomes, nil
}

func create(root *os.Root, file File) error {
	out, err := root.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = out.Write(file.Content)
	if err = errors.Join(err, out.Close()); err != nil {
		// Half a file would be kept by the next run.
		return errors.Join(err, root.Remove(file.Path))
	}
	return nil
}

func findFleet(repo fs.FS, dir string) (found string) {
	// What cannot be read is for validate to report.
	_ = fs.WalkDir(repo, dir, func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case entry.IsDir() && name != dir && document.Ignored(name):
			return fs.SkipDir
		case entry.Type().IsRegular() && (document.IsData(name) || path.Ext(name) == ".cue"):
			data, _ := fs.ReadFile(repo, name)
			if text, _ := document.Text(name, data); fleetFile.Match(text) {
				found = name
				return fs.SkipAll
			}
		}
		return nil
	})
	return found
}
