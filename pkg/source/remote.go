package source

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// Azure DevOps and CodeCommit refuse a client that does not ask for multi_ack.
// go-git hides it from listings unless this variable says otherwise, as it cannot
// negotiate. But a fetch here never negotiates: it says what it has, and "done".
func init() { transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack} }

// remote is a Git server. Each checkout is a shallow fetch of one commit, so a
// force-push is a commit like any other.
type remote struct {
	endpoint    *transport.Endpoint
	ref         string
	credentials Credentials
	incremental bool
	tokens      appTokens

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

func (r *remote) checkout(ctx context.Context) (*Checkout, error) {
	return r.checkoutIf(ctx, func(Revision) bool { return true })
}

// checkoutIf lists and fetches in one conversation, which spares a commit the second handshake.
func (r *remote) checkoutIf(ctx context.Context, wanted func(Revision) bool) (checkout *Checkout, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var chosen Revision // A second try at it does not ask again.
	fetch := func(s session, refs *packp.AdvRefs) error {
		revision, tip, err := findRef(refs, r.ref)
		if err == nil && (revision == chosen || wanted(revision)) {
			chosen = revision
			checkout, err = r.fetch(ctx, s, revision, newRequest(refs, revision, tip))
		}
		return err
	}
	hadBasis := r.basis != nil
	if err = r.talk(ctx, fetch); err != nil && hadBasis && r.basis == nil {
		err = r.talk(ctx, fetch)
	}
	return checkout, err
}

// fetch asks only for what has changed, if it can. When that fails it forgets the basis, so the next fetch is whole.
func (r *remote) fetch(ctx context.Context, s session, revision Revision, request *packp.UploadPackRequest) (*Checkout, error) {
	if r.basis != nil {
		checkout, err := r.basis.checkout(ctx, s, revision, request)
		if err != nil && ctx.Err() == nil {
			r.basis.pack.close()
			r.basis = nil
		}
		return checkout, err
	}
	pack, err := fetchPack(ctx, s, request)
	if err != nil {
		return nil, fmt.Errorf("fetching %s: %w", revision, err)
	}
	checkout, err := extract(ctx, pack, revision, ".", nil)
	if err == nil && r.incremental {
		r.basis = &basis{plumbing.NewHash(revision.Commit), pack, checkout}
	} else {
		pack.close()
	}
	return checkout, err
}

func fetchPack(ctx context.Context, s session, request *packp.UploadPackRequest) (*pack, error) {
	response, err := s.fetch(ctx, request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Close() }()
	return receivePack(ctx, demultiplex(request, response))
}

// talk connects, lists the refs and calls use. Its errors name their cause.
func (r *remote) talk(ctx context.Context, use func(session, *packp.AdvRefs) error) error {
	secrets, err := r.credentials.read(r.endpoint)
	if r.endpoint.Protocol == "ssh" {
		secrets.username = ""
	}
	switch {
	case err != nil:
		return err
	case secrets.app == githubApp{} || r.endpoint.Protocol == "ssh" && secrets.keyFile != "":
		return explain(ctx, r.talkAs(ctx, secrets, use), secrets)
	case r.endpoint.Protocol == "ssh":
		return errors.New("a GitHub App cannot use SSH; give the repository's https:// URL")
	}
	for {
		token, reused, err := r.tokens.get(ctx, secrets)
		if err != nil {
			return explain(ctx, err, secrets)
		}
		secrets.username, secrets.password, secrets.bearerToken = "", token, ""
		// A token can be revoked before its end, and a new one may see more repositories.
		if err = r.talkAs(ctx, secrets, use); !reused || !isRefusal(err) && !errors.Is(err, transport.ErrRepositoryNotFound) {
			return explain(ctx, err, secrets)
		}
		r.tokens.forget()
	}
}

func (r *remote) talkAs(ctx context.Context, secrets secrets, use func(session, *packp.AdvRefs) error) (err error) {
	var s session
	if r.endpoint.Protocol == "ssh" {
		s, err = dialSSH(ctx, *r.endpoint, secrets)
	} else {
		s, err = dialHTTP(*r.endpoint, secrets)
	}
	if err != nil {
		return err
	}
	defer s.close()
	refs, err := s.list(ctx)
	// go-git stumbles on the 24 more digits of the first id, before it comes to the server's object-format.
	if err != nil && (strings.Contains(err.Error(), "no space after hash") || strings.Contains(err.Error(), "malformed zero-id ref")) {
		return errSHA256
	} else if err != nil {
		return err
	}
	return use(s, refs)
}

func isRefusal(err error) bool {
	return errors.Is(err, transport.ErrAuthenticationRequired) || errors.Is(err, transport.ErrAuthorizationFailed)
}

func explain(ctx context.Context, err error, s secrets) error {
	anonymous := s.username+s.password+s.bearerToken == ""
	refused := isRefusal(err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, badRef := errors.AsType[RefError](err)
	switch {
	case err == nil, badRef, errors.Is(err, ErrNoTag):
		return err
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return fmt.Errorf("the Git server did not answer in time: %w", context.DeadlineExceeded)
	case ctx.Err() != nil:
		return ctx.Err()
	case refused && anonymous && s.elsewhere:
		return errors.New("the Git server requires authentication, and the fleet's own credentials go only to its own server; add a line for this one to ~/.git-credentials, or give --source-credentials")
	case refused && anonymous:
		return fmt.Errorf("the Git server requires authentication; set %s, or %s and %s", envToken, envUsername, envPassword)
	case refused:
		return errors.New("authentication failed: the Git server rejected the credentials; check that the token or password has not expired and may read this repository")
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return errors.New("repository not found; check the URL, and that the credentials may read it")
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return errors.New("the repository has no commits; push one")
	case untrusted && s.elsewhere:
		return errors.New("the Git server's certificate is signed by an unknown authority; name its CA with --source-ca-file")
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
