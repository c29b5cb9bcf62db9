package source

import (
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Version returns a text that is the same in two checkouts only if a file reads the same in both, at no cost in reads.
// It is "" unless the name leads to an ordinary file of a commit, through no link.
func (c *Checkout) Version(name string) string {
	var folder *tree
	c.mu.Lock()
	if c.files != nil {
		folder = c.files.top
	}
	c.mu.Unlock()
	var version strings.Builder
	for folder != nil && !folder.unversioned {
		// Git's attributes decide whether a file may be read at all, and their patterns start from their folder.
		version.WriteString(folder.attributes + "/")
		first, rest, deeper := strings.Cut(name, "/")
		if deeper {
			folder, name = folder.folders[first], rest
			continue
		}
		i, found := slices.BinarySearchFunc(folder.entries, name, func(e object.TreeEntry, name string) int {
			if e.Mode == filemode.Dir {
				return strings.Compare(e.Name+"/", name) // as Git sorts them
			}
			return strings.Compare(e.Name, name)
		})
		if found && isOrdinary(folder.entries[i]) {
			return version.String() + string(folder.entries[i].Hash[:])
		}
		break
	}
	return ""
}

func isOrdinary(e object.TreeEntry) bool { return e.Mode.IsFile() && e.Mode != filemode.Symlink }

// noteGitFile records an entry that bears on how the other files of its folder are read.
func (t *tree) noteGitFile(e object.TreeEntry) {
	switch attributes := strings.EqualFold(e.Name, ".gitattributes"); {
	case attributes && isOrdinary(e):
		t.attributes += e.Name + string(e.Hash[:])
	case attributes || strings.EqualFold(e.Name, ".git"):
		t.unversioned = true
	}
}
