package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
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
	return extract(ctx, repository, revision, repository.folder, nil)
}

type repository struct {
	git *git.Repository
	// folder is the source's path from the top of the repository.
	folder string
}

func openRepository(dir string) (*repository, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	for top := dir; ; top = filepath.Dir(top) {
		opened, err := git.PlainOpenWithOptions(top, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
		if err == nil {
			folder, err := filepath.Rel(top, dir)
			return &repository{git: opened, folder: filepath.ToSlash(folder)}, err
		}
		if !errors.Is(err, git.ErrRepositoryNotExists) {
			return nil, err
		}
		if top == filepath.Dir(top) {
			return nil, errors.New("it is not in a Git repository, so it has no branches, tags or commits")
		}
	}
}

func (r *repository) find(ref string) (Revision, error) {
	// A CI checkout has the base branch only as origin's.
	for _, name := range []string{ref, "origin/" + ref} {
		if commit, err := r.git.ResolveRevision(plumbing.Revision(name)); err == nil {
			return Revision{Ref: r.refName(name), Commit: commit.String()}, nil
		}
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

// refName is the branch or tag that name stands for, or "" for a commit or an expression.
func (r *repository) refName(name string) string {
	for _, rule := range plumbing.RefRevParseRules {
		if ref, err := r.git.Reference(plumbing.ReferenceName(fmt.Sprintf(rule, name)), true); err == nil {
			return ref.Name().Short()
		}
	}
	return ""
}

func (r *repository) object(id plumbing.Hash) (plumbing.EncodedObject, error) {
	return r.git.Storer.EncodedObject(plumbing.AnyObject, id)
}

func (r *repository) size(id plumbing.Hash) (int64, error) { return r.git.Storer.EncodedObjectSize(id) }

func (r *repository) close() {
	if closer, ok := r.git.Storer.(io.Closer); ok {
		_ = closer.Close()
	}
}
