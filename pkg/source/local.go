package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/exclave-dev/exclave/pkg/source/clone"
)

// local is a Git repository on this machine, or a folder of its work tree, at a
// ref. It is opened directly, because go-git's file transport runs git.
type local struct {
	dir string
	ref string
}

func (l *local) resolve(context.Context) (Revision, error) {
	repository, err := openRepository(l.dir)
	if err != nil {
		return Revision{}, err
	}
	defer repository.close()
	return repository.find(cmp.Or(l.ref, "HEAD"))
}

func (l *local) checkout(ctx context.Context) (*Checkout, error) {
	repository, err := openRepository(l.dir)
	if err != nil {
		return nil, err
	}
	defer repository.close()
	revision, err := repository.find(cmp.Or(l.ref, "HEAD"))
	if err != nil {
		return nil, err
	}
	repository.commit = revision.Commit
	return extract(ctx, repository, revision, repository.folder, nil)
}

type repository struct {
	git     *git.Repository
	storage *localStorage
	// folder is the source's path from the top of the repository.
	folder string
	// commit is the one that is being read.
	commit string
}

func openRepository(dir string) (*repository, error) {
	around, found := clone.Find(dir)
	if !found {
		return nil, errors.New("it is not in a Git repository, so it has no branches, tags or commits")
	}
	storage, err := openStorage(around)
	if err != nil {
		return nil, err
	}
	opened, err := git.Open(storage, nil)
	return &repository{git: opened, storage: storage, folder: around.Folder}, err
}

func (r *repository) find(ref string) (Revision, error) {
	if strings.Contains(ref, "@{") || strings.Contains(ref, ":") {
		return Revision{}, fmt.Errorf("only git can work out %q; give what `git rev-parse '%[1]s'` prints", ref)
	}
	// A CI checkout has the base branch only as origin's.
	for _, name := range []string{ref, "origin/" + ref} {
		if revision, err := r.resolve(name); err == nil {
			return revision, nil
		}
	}
	if err := r.storage.objects.failure; err != nil {
		return Revision{}, err
	}
	if shallow, _ := r.git.Storer.Shallow(); len(shallow) > 0 {
		fetch := "git fetch --unshallow"
		if branch := strings.TrimPrefix(ref, "origin/"); plumbing.IsHash(ref) {
			fetch = "git fetch --depth=1 origin " + ref
		} else if !strings.ContainsAny(ref, "~^") {
			fetch = fmt.Sprintf("git fetch --depth=1 origin %s:refs/remotes/origin/%[1]s", branch)
		}
		return Revision{}, fmt.Errorf("this shallow checkout lacks %q; run `%s`, or give actions/checkout `fetch-depth: 0`", ref, fetch)
	}
	if ref == "HEAD" {
		return Revision{}, errors.New("its default branch has no commits; commit to it, or name another with --ref")
	}
	return Revision{}, fmt.Errorf("there is no branch, tag or commit %q; check the spelling, or fetch it", ref)
}

// resolve looks up the name of a ref itself, because go-git takes some, such as
// fleet@1.2.0, for expressions. No name has a ~ or ^, so steps to parents start there.
func (r *repository) resolve(expression string) (Revision, error) {
	name, steps := expression, ""
	if i := strings.IndexAny(expression, "~^"); i >= 0 {
		name, steps = expression[:i], expression[i:]
	}
	if name == "@" {
		name = "HEAD"
	}
	var revision Revision
	if ref := r.reference(name); ref != nil {
		if name = ref.Hash().String(); steps == "" {
			revision.Ref = ref.Name().Short()
		}
	} else if !abbreviatedID.MatchString(name) {
		return revision, plumbing.ErrReferenceNotFound
	}
	commit, err := r.git.ResolveRevision(plumbing.Revision(name + steps))
	if err != nil {
		return revision, err
	}
	revision.Commit = commit.String()
	return revision, nil
}

var abbreviatedID = regexp.MustCompile(`^[0-9a-fA-F]{4,40}$`)

// reference is the branch or tag that name stands for, or nil.
func (r *repository) reference(name string) *plumbing.Reference {
	for _, rule := range plumbing.RefRevParseRules {
		if ref, err := r.git.Reference(plumbing.ReferenceName(fmt.Sprintf(rule, name)), true); err == nil && !ref.Hash().IsZero() {
			return ref
		}
	}
	return nil
}

func (r *repository) object(id plumbing.Hash) (plumbing.EncodedObject, error) {
	object, err := r.storage.objects.object(id)
	return object, r.explain(err)
}

func (r *repository) size(id plumbing.Hash) (int64, error) {
	size, err := r.storage.objects.size(id)
	return size, r.explain(err)
}

// notFetchedError is about an object that a partial clone has left on its server.
type notFetchedError struct{ command string }

func (e notFetchedError) Error() string {
	return "this partial clone has not fetched it; run " + e.command
}

func (r *repository) explain(err error) error {
	if r.storage.promisor == "" || !errors.Is(err, plumbing.ErrObjectNotFound) {
		return err
	}
	return notFetchedError{fmt.Sprintf("`git fetch --refetch --no-filter %s %s`", r.storage.promisor, r.commit)}
}

func (r *repository) close() { r.storage.objects.close() }
