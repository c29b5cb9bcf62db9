package build

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/source"
)

// pins holds the checkouts of the refs that Apps are pinned to. Each is fetched when
// it is first needed, and stays for as long as the fleet of an open Repository names it.
type pins struct {
	mu    sync.Mutex
	byRef map[string]*pin
}

type pin struct {
	users    int
	fetching once[struct{}]
	checkout *source.Checkout
	tree     *files.Tree
}

// commit is the files at a ref.
type commit struct {
	id   string
	tree *files.Tree
	// failure follows the ref in a sentence. There is no tree beside it.
	failure string
}

func (p *pins) acquire(f *fleet.Fleet) map[string]*pin {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := map[string]*pin{}
	for i := range f.Apps {
		for _, ref := range f.Apps[i].Refs() {
			if p.byRef[ref] == nil {
				p.byRef[ref] = &pin{}
			}
			held[ref] = p.byRef[ref]
		}
	}
	for _, pin := range held {
		pin.users++
	}
	return held
}

func (p *pins) release(held map[string]*pin) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ref, pin := range held {
		pin.users--
		if pin.users > 0 {
			continue
		}
		delete(p.byRef, ref)
		if pin.checkout != nil {
			pin.tree.Close()
			err = errors.Join(err, pin.checkout.Close())
		}
	}
	return err
}

func (p *pin) fetch(ctx context.Context, from source.Pinned, ref string) error {
	_, err := p.fetching.get(ctx, ref, func() (none struct{}, _ error) {
		checkout, err := from(ctx, ref)
		if err != nil {
			return none, err
		}
		tree, err := files.Open(checkout.Dir)
		if err != nil {
			return none, errors.Join(err, checkout.Close())
		}
		p.checkout, p.tree = checkout, tree
		return none, nil
	})
	return err
}

// commitAt keeps a failure for this checkout, so that the clusters which share a ref wait for it once.
func (r *Repository) commitAt(ctx context.Context, ref string) (commit, error) {
	if ref == "" {
		return commit{tree: r.tree}, nil
	}
	return r.commits.get(ctx, ref, func() (commit, error) {
		pin := r.pins[ref]
		err := pin.fetch(ctx, r.pinned, ref)
		_, badRef := errors.AsType[source.RefError](err)
		switch {
		case err == nil:
			return commit{id: pin.checkout.Revision.Commit, tree: pin.tree}, nil
		case ctx.Err() != nil:
			return commit{}, ctx.Err()
		case badRef, errors.Is(err, source.ErrNoTag):
			return commit{failure: err.Error()}, nil
		case errors.Is(err, source.ErrTooLarge), errors.Is(err, source.ErrNoFolder):
			return commit{failure: fmt.Sprintf("cannot be used: %v", err)}, nil
		default:
			return commit{failure: fmt.Sprintf("%s: %v", couldNotBeRead, err)}, nil
		}
	})
}
