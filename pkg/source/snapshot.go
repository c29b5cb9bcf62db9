package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

// Vendored reads a file of a repository's vendor folder.
type Vendored func(name string) ([]byte, error)

// Refusal is a failure to get a source that only a change to the repository can mend.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrNotItsCommit is a snapshot that does not hold the whole of the commit that it should.
var ErrNotItsCommit = errors.New("it is not that commit")

// NewCheckout has fill write files into a temporary folder. The caller closes the result.
func NewCheckout(fill func(dir string) error) (*Checkout, error) {
	temporary, err := newScratch()
	if err != nil {
		return nil, err
	}
	checkout := &Checkout{Dir: temporary.dir, files: &extracted{scratch: temporary}}
	if err := fill(checkout.Dir); err != nil {
		return nil, errors.Join(err, checkout.Close())
	}
	return checkout, nil
}

// Other is a Git repository that the fleet's repository names.
type Other struct {
	remote *remote
	// Answered is called whenever the server has listed its refs.
	Answered func()
}

// OpenOther understands the URL of a Git server, and takes no path of this machine's. It dials nothing.
func OpenOther(url string, credentials Credentials) (*Other, error) {
	endpoint, err := parseServer(url)
	if err != nil {
		return nil, err
	}
	return &Other{remote: &remote{endpoint: endpoint, credentials: credentials}, Answered: func() {}}, nil
}

// Resolve returns the commit of a branch, a tag or a commit's id. For any other ref it returns that of the tag which choose picks, if any.
func (o *Other) Resolve(ctx context.Context, ref string, choose func(tags []string) string) (commit, tag string, err error) {
	err = o.remote.talk(ctx, func(s session, refs *packp.AdvRefs) error {
		o.Answered()
		revision, _, err := findRef(refs, ref)
		switch {
		case err == nil:
		case pinnedID.MatchString(ref):
			revision.Commit, err = findWholeID(ctx, s, refs, ref)
		default:
			if tag = choose(tagsOf(refs)); tag != "" {
				revision, _, err = findRef(refs, tagName(tag))
			}
		}
		commit = revision.Commit
		return err
	})
	return commit, tag, err
}

func tagsOf(refs *packp.AdvRefs) (tags []string) {
	for _, name := range slices.Sorted(maps.Keys(refs.References)) {
		if tag, isTag := strings.CutPrefix(name, "refs/tags/"); isTag {
			tags = append(tags, tag)
		}
	}
	return tags
}

// Snapshot writes a Git pack that holds a commit, without its history where the server allows that.
func (o *Other) Snapshot(ctx context.Context, commit string, to io.Writer) error {
	return o.remote.talk(ctx, func(s session, refs *packp.AdvRefs) error {
		o.Answered()
		revision, tip, err := findRef(refs, commit)
		if err != nil {
			return err
		}
		for name, peeled := range refs.Peeled {
			if tip.IsZero() && peeled == plumbing.NewHash(commit) {
				tip = refs.References[name]
			}
		}
		request := newRequest(refs, revision, tip)
		response, err := s.fetch(ctx, request)
		if err != nil && strings.Contains(err.Error(), "not our ref") {
			return fmt.Errorf("no branch or tag holds the commit %s", commit)
		} else if err != nil {
			return err
		}
		defer func() { _ = response.Close() }()
		size, err := io.Copy(to, io.LimitReader(demultiplex(request, response), MaxCheckoutSize))
		if size == MaxCheckoutSize {
			return errCheckoutSize("")
		}
		return err
	})
}

// UnpackSnapshot writes a commit's files. It finds each object's id from its content, so the files are that commit's whatever the pack's origin.
func UnpackSnapshot(ctx context.Context, snapshot io.Reader, commit string) (*Checkout, error) {
	pack, err := receivePack(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	defer pack.close()
	if _, err := onlyCommit(pack, []plumbing.Hash{plumbing.NewHash(commit)}, commit); err != nil {
		return nil, ErrNotItsCommit
	}
	checkout, err := extract(ctx, pack, Revision{Commit: commit}, ".", nil)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return nil, ErrNotItsCommit
	}
	return checkout, err
}
