package source

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	format "github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/exclave-dev/exclave/pkg/source/clone"
)

var errSHA256 = errors.New("the repository names its objects by SHA-256, and Exclave reads only SHA-1; make a copy that it can read: " +
	"`git init --bare --object-format=sha1 ../copy.git && git fast-export --all | git -C ../copy.git fast-import`")

// localStorage is go-git's storage, made to read the clones that CI systems make:
// sparse ones, partial ones, and those that borrow another's objects.
type localStorage struct {
	*filesystem.Storage
	// stores holds its own objects, and then those that it borrows.
	stores []*filesystem.ObjectStorage
	// promisor is the remote that has what a partial clone lacks, or "".
	promisor string
}

func openStorage(c *clone.Clone) (*localStorage, error) {
	settings := format.New()
	if text, err := os.ReadFile(filepath.Join(c.CommonDir, "config")); err == nil {
		if err := format.NewDecoder(strings.NewReader(string(text))).Decode(settings); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Join(c.CommonDir, "config"), err)
		}
	}
	if err := checkExtensions(settings.Section("extensions").Options); err != nil {
		return nil, err
	}
	objects, options := cache.NewObjectLRUDefault(), filesystem.Options{MaxOpenDescriptors: 16}
	files := dotgit.NewRepositoryFilesystem(osfs.New(c.GitDir), osfs.New(c.CommonDir))
	s := &localStorage{Storage: filesystem.NewStorage(files, objects), promisor: settings.Section("extensions").Option("partialClone")}
	for _, dir := range objectFolders(filepath.Join(c.CommonDir, "objects"), nil) {
		s.stores = append(s.stores, filesystem.NewObjectStorageWithOptions(dotgit.New(osfs.New(filepath.Dir(dir))), objects, options))
	}
	for _, remote := range settings.Section("remote").Subsections {
		if remote.Option("promisor") == "true" {
			s.promisor = cmp.Or(s.promisor, remote.Name)
		}
	}
	return s, nil
}

// checkExtensions refuses those that change how refs and objects are stored.
func checkExtensions(extensions format.Options) error {
	harmless := []string{"noop", "noop-v1", "partialclone", "preciousobjects", "worktreeconfig", "relativeworktrees", "compatobjectformat"}
	for _, e := range extensions {
		switch name := strings.ToLower(e.Key); {
		case slices.Contains(harmless, name), name == "objectformat" && e.Value == "sha1", name == "refstorage" && e.Value == "files":
		case name == "objectformat":
			return errSHA256
		case name == "refstorage":
			return fmt.Errorf("the repository keeps its refs as a %s, which Exclave does not read; run `git refs migrate --ref-format=files`", e.Value)
		default:
			return fmt.Errorf("the repository uses Git's extension %s, which Exclave does not read; give its server's URL, or a plain `git clone` of it", e.Key)
		}
	}
	return nil
}

// objectFolders adds dir to those found, with the folders that it borrows from after `git clone --shared` or `--reference`.
func objectFolders(dir string, found []string) []string {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || slices.Contains(found, dir) {
		return found
	}
	found = append(found, dir)
	alternates, _ := os.ReadFile(filepath.Join(dir, "info", "alternates"))
	for line := range strings.Lines(string(alternates)) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case filepath.IsAbs(line):
			found = objectFolders(line, found)
		default:
			found = objectFolders(filepath.Join(dir, line), found)
		}
	}
	return found
}

// Config hides the extensions from go-git, which refuses nearly all.
func (*localStorage) Config() (*config.Config, error) { return config.NewConfig(), nil }

func (s *localStorage) EncodedObject(kind plumbing.ObjectType, id plumbing.Hash) (plumbing.EncodedObject, error) {
	for _, store := range s.stores {
		if object, err := store.EncodedObject(kind, id); !errors.Is(err, plumbing.ErrObjectNotFound) {
			return object, err
		}
	}
	return nil, plumbing.ErrObjectNotFound
}

func (s *localStorage) EncodedObjectSize(id plumbing.Hash) (int64, error) {
	for _, store := range s.stores {
		if size, err := store.EncodedObjectSize(id); !errors.Is(err, plumbing.ErrObjectNotFound) {
			return size, err
		}
	}
	return 0, plumbing.ErrObjectNotFound
}

// HashesWithPrefix is how go-git finds a short id.
func (s *localStorage) HashesWithPrefix(prefix []byte) (ids []plumbing.Hash, err error) {
	for _, store := range s.stores {
		found, err := store.HashesWithPrefix(prefix)
		if err != nil {
			return nil, err
		}
		ids = append(ids, found...)
	}
	return ids, nil
}

func (s *localStorage) close() {
	for _, store := range s.stores {
		_ = store.Close()
	}
}
