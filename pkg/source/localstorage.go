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
	objects *localObjects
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
	cached := cache.NewObjectLRUDefault()
	objects := newLocalObjects(filepath.Join(c.CommonDir, "objects"), cached)
	files := dotgit.NewRepositoryFilesystem(osfs.New(c.GitDir), osfs.New(c.CommonDir))
	s := &localStorage{Storage: filesystem.NewStorage(files, cached), objects: objects, promisor: settings.Section("extensions").Option("partialClone")}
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

// Config hides the extensions from go-git, which refuses nearly all.
func (*localStorage) Config() (*config.Config, error) { return config.NewConfig(), nil }

func (s *localStorage) EncodedObject(kind plumbing.ObjectType, id plumbing.Hash) (plumbing.EncodedObject, error) {
	object, err := s.objects.object(id)
	if err == nil && kind != plumbing.AnyObject && kind != object.Type() {
		return nil, plumbing.ErrObjectNotFound
	}
	return object, err
}

// HashesWithPrefix is how go-git finds a short id.
func (s *localStorage) HashesWithPrefix(prefix []byte) ([]plumbing.Hash, error) {
	ids, err := s.objects.withPrefix(prefix)
	s.objects.failure = cmp.Or(s.objects.failure, err)
	return ids, err
}
