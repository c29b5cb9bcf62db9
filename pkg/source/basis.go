package source

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/storage/memory"
)

// maxChanges is the most bytes of changed objects to hold in memory. Past it, a fetch starts afresh.
const maxChanges = 4 << 20

// basis is the last commit that was fetched whole. A later one is asked for as
// its difference from that, and never from another difference, so there is no
// history to go wrong: whatever fails, the commit is fetched whole again.
type basis struct {
	commit plumbing.Hash
	pack   *pack
	// latest is the newest checkout, which may have been closed.
	latest *Checkout
}

func (b *basis) checkout(ctx context.Context, s session, revision Revision, request *packp.UploadPackRequest) (*Checkout, error) {
	changes := overlay{memory.NewStorage(), b.pack}
	if revision.Commit != b.commit.String() {
		request.Shallows, request.Haves = []plumbing.Hash{b.commit}, []plumbing.Hash{b.commit}
		// Only for a thin pack does a server leave out what a shallow commit has.
		_ = request.Capabilities.Set(capability.ThinPack)
		response, err := s.fetch(ctx, request)
		if err != nil {
			return nil, err
		}
		defer func() { _ = response.Close() }()
		if err := changes.receive(ctx, demultiplex(request, response)); err != nil {
			return nil, err
		}
	}
	checkout, err := extract(ctx, changes, revision, ".", b.latest)
	b.latest = checkout
	return checkout, err
}

// overlay is changed objects, over a pack that has the rest.
type overlay struct {
	*memory.Storage
	below *pack
}

func (o overlay) receive(ctx context.Context, stream io.Reader) error {
	thin, err := io.ReadAll(io.LimitReader(stream, maxChanges))
	if err != nil {
		return err
	}
	if _, err := scanPack(ctx, bytes.NewReader(thin), maxChanges); err != nil {
		return err
	}
	parser, err := packfile.NewParserWithStorage(packfile.NewScanner(bytes.NewReader(thin)), o)
	if err == nil {
		_, err = parser.Parse()
	}
	return err
}

// EncodedObject is how the parser finds what a thin pack's deltas are made from.
func (o overlay) EncodedObject(kind plumbing.ObjectType, id plumbing.Hash) (plumbing.EncodedObject, error) {
	object, err := o.Storage.EncodedObject(kind, id)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return o.below.object(id)
	}
	return object, err
}

func (o overlay) object(id plumbing.Hash) (plumbing.EncodedObject, error) {
	return o.EncodedObject(plumbing.AnyObject, id)
}

func (o overlay) size(id plumbing.Hash) (int64, error) {
	if size, err := o.EncodedObjectSize(id); err == nil {
		return size, nil
	}
	return o.below.size(id)
}
