package source

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// remote is a Git server. Each checkout is a shallow fetch of one commit, so a
// force-push is a commit like any other.
type remote struct {
	endpoint    *transport.Endpoint
	ref         string
	credentials Credentials
	incremental bool

	mu    sync.Mutex
	basis *basis
}

// session is one conversation with a server: a listing, and at most one fetch.
type session interface {
	list(ctx context.Context) (*packp.AdvRefs, error)
	fetch(ctx context.Context, request *packp.UploadPackRequest) (io.ReadCloser, error)
	close()
}

func (r *remote) resolve(ctx context.Context) (revision Revision, err error) {
	err = r.talk(ctx, func(_ session, refs *packp.AdvRefs) error {
		revision, _, err = findRef(refs, r.ref)
		return err
	})
	return revision, err
}

func (r *remote) checkout(ctx context.Context) (checkout *Checkout, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.basis != nil {
		if checkout, err = r.checkoutChanges(ctx); err == nil || ctx.Err() != nil {
			return checkout, err
		}
		r.forget()
	}
	err = r.talk(ctx, func(s session, refs *packp.AdvRefs) error {
		revision, tip, err := findRef(refs, r.ref)
		if err != nil {
			return err
		}
		request := newRequest(refs, revision, tip)
		response, err := s.fetch(ctx, request)
		if err != nil {
			return fmt.Errorf("fetching %s: %w", revision, err)
		}
		defer func() { _ = response.Close() }()
		pack, err := receivePack(ctx, demultiplex(request, response))
		if err != nil {
			return fmt.Errorf("fetching %s: %w", revision, err)
		}
		if checkout, err = extract(ctx, pack, revision, ".", nil); err == nil && r.incremental {
			r.basis = &basis{plumbing.NewHash(revision.Commit), pack, checkout}
			// The open file outlives its name, so nothing is left when the process ends.
			_ = os.RemoveAll(pack.dir)
		} else {
			pack.close()
		}
		return err
	})
	return checkout, err
}

func (r *remote) checkoutChanges(ctx context.Context) (checkout *Checkout, err error) {
	err = r.talk(ctx, func(s session, refs *packp.AdvRefs) error {
		revision, tip, err := findRef(refs, r.ref)
		if err == nil {
			checkout, err = r.basis.checkout(ctx, s, revision, newRequest(refs, revision, tip))
		}
		return err
	})
	return checkout, err
}

func (r *remote) forget() {
	r.basis.pack.close()
	r.basis = nil
}

// talk connects, lists the refs and calls use. Its errors name their cause.
func (r *remote) talk(ctx context.Context, use func(session, *packp.AdvRefs) error) (err error) {
	secrets, err := r.credentials.read(r.endpoint)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = explain(ctx, err, secrets)
		}
	}()
	var s session
	if r.endpoint.Protocol == "ssh" {
		secrets.username = ""
		s, err = dialSSH(ctx, *r.endpoint, secrets)
	} else {
		s, err = dialHTTP(*r.endpoint, secrets)
	}
	if err != nil {
		return err
	}
	defer s.close()
	refs, err := s.list(ctx)
	if err != nil {
		return err
	}
	return use(s, refs)
}

func explain(ctx context.Context, err error, s secrets) error {
	anonymous := s.username+s.password+s.bearerToken == ""
	refused := errors.Is(err, transport.ErrAuthenticationRequired) || errors.Is(err, transport.ErrAuthorizationFailed)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("the Git server did not answer in time: %w", ctx.Err())
	case ctx.Err() != nil:
		return ctx.Err()
	case refused && anonymous:
		return fmt.Errorf("the Git server requires authentication; set %s, or %s and %s", envToken, envUsername, envPassword)
	case refused:
		return errors.New("authentication failed: the Git server rejected the credentials; check that the token or password has not expired and may read this repository")
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return errors.New("repository not found; check the URL, and that the credentials may read it")
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return errors.New("the repository has no commits; push one")
	case untrusted:
		return errors.New("the Git server's certificate is signed by an unknown authority; name its CA with --git-ca-file")
	default:
		return s.hide(err)
	}
}

// newRequest asks for one commit without its history, where the server allows
// that. tip is the advertised object that leads to it, if there is one.
func newRequest(refs *packp.AdvRefs, revision Revision, tip plumbing.Hash) *packp.UploadPackRequest {
	offers := refs.Capabilities.Supports
	request := packp.NewUploadPackRequestFromCapabilities(refs.Capabilities)
	if offers(capability.NoProgress) {
		_ = request.Capabilities.Set(capability.NoProgress) // fails only for one that takes arguments
	}
	if tip.IsZero() && offers(capability.AllowReachableSHA1InWant) {
		tip = plumbing.NewHash(revision.Commit)
	}
	if tip.IsZero() {
		request.Wants = branchAndTagTips(refs)
		return request
	}
	request.Wants = []plumbing.Hash{tip}
	if offers(capability.Shallow) {
		_ = request.Capabilities.Set(capability.Shallow)
		request.Depth = packp.DepthCommits(1)
	}
	return request
}

func demultiplex(request *packp.UploadPackRequest, response io.Reader) io.Reader {
	switch {
	case request.Capabilities.Supports(capability.Sideband64k):
		return sideband.NewDemuxer(sideband.Sideband64k, response)
	case request.Capabilities.Supports(capability.Sideband):
		return sideband.NewDemuxer(sideband.Sideband, response)
	default:
		return response
	}
}
