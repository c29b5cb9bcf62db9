package source

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
)

func (f *folder) pinned(ctx context.Context, ref string) (*Checkout, error) {
	return (&local{dir: f.dir}).pinned(ctx, ref)
}

func (l *local) pinned(ctx context.Context, ref string) (*Checkout, error) {
	repository, err := openRepository(l.dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.dir, err)
	}
	defer repository.close()
	revision, err := repository.findPinned(ref)
	if failure := repository.storage.objects.failure; err != nil && failure != nil {
		return nil, failure
	}
	if shallow, _ := repository.git.Storer.Shallow(); len(shallow) > 0 && (errors.Is(err, errNoCommit) || errors.Is(err, ErrNoTag)) {
		return nil, errors.New("this shallow checkout lacks it; run `git fetch --unshallow --tags`, or give actions/checkout `fetch-depth: 0`")
	}
	if err != nil {
		return nil, err
	}
	repository.commit = revision.Commit
	checkout, err := extract(ctx, repository, revision, repository.folder, nil)
	if tag := repository.reference(tagName(ref)); err == nil && tag != nil {
		checkout.objects.tag = objectText(repository, tag.Hash(), plumbing.TagObject)
	}
	return checkout, err
}

// findPinned takes only what a server would, so that what validates here can be deployed.
func (r *repository) findPinned(ref string) (Revision, error) {
	if r.reference(tagName(ref)) != nil {
		return r.resolve(tagName(ref))
	}
	if r.reference(ref) != nil || r.reference("origin/"+ref) != nil {
		return Revision{}, errBranch
	}
	if !pinnedID.MatchString(ref) {
		return Revision{}, errMissing(ref)
	}
	prefix, _ := hex.DecodeString(ref[:len(ref)/2*2]) // It has just matched.
	ids, err := r.storage.HashesWithPrefix(prefix)
	if err != nil {
		return Revision{}, err
	}
	commit, err := onlyCommit(r, ids, ref)
	return Revision{Commit: commit}, err
}
