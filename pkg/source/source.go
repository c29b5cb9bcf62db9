// Package source gets a repository's files: from a folder as it stands, or from
// Git at a branch, tag or commit. It never runs git, ends with its context, and
// keeps credentials out of every error.
package source

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// The limits on a checkout. That on one file counts only when a build reads it.
const (
	MaxCheckoutSize = 1 << 30
	maxEntries      = 1_000_000
)

var (
	// ErrTooLarge is wrapped by the refusal of a repository that is past a limit.
	ErrTooLarge = errors.New("too large")
	// ErrNoFolder means that a ref exists, but lacks the folder that the source names.
	ErrNoFolder = errors.New("no such folder")
)

// Options says which revision to read, and as whom.
type Options struct {
	// Ref is a branch, tag or commit. Without it a URL gives its default
	// branch, and a folder is read as it stands.
	Ref         string
	Credentials Credentials
	// SkipDigest spares Checkout from reading a whole folder to name its revision.
	SkipDigest bool
	// Incremental keeps one commit's objects, so that a server need only send what has changed.
	Incremental bool
	// VerifyKeys names a file of PGP keys or SSH allowed signers. A commit that none of them signed is then refused.
	VerifyKeys string
}

// Source is a place to get a repository from. It is safe for concurrent use.
type Source struct {
	location   string
	verifyKeys string
	// written may hold credentials. dir is "" for a server.
	written, dir string
	origin       origin
}

type origin interface {
	resolve(ctx context.Context) (Revision, error)
	checkout(ctx context.Context) (*Checkout, error)
	pinned(ctx context.Context, ref string) (*Checkout, error)
}

// Open understands a location, which is a folder or a Git URL. It dials nothing.
func Open(location string, opts Options) (*Source, error) {
	address, err := parseLocation(location)
	if err != nil {
		return nil, err
	}
	s := &Source{location: address.public, verifyKeys: opts.VerifyKeys, written: location, dir: address.dir}
	if address.endpoint != nil {
		s.origin = &remote{endpoint: address.endpoint, ref: opts.Ref, credentials: opts.Credentials, incremental: opts.Incremental}
		return s, s.checkVerifiable()
	}
	switch info, err := os.Stat(address.dir); {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s: no such folder; SOURCE is a repository's folder, or a Git URL such as https://HOST/REPOSITORY.git", s)
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a file; SOURCE is the repository's folder, and --path names the fleet's folder in it", s)
	}
	if address.fileURL || opts.Ref != "" {
		s.origin = &local{dir: address.dir, ref: opts.Ref}
	} else {
		s.origin = &folder{dir: address.dir, skipDigest: opts.SkipDigest}
	}
	return s, s.checkVerifiable()
}

// String is the location, without any credentials that it held.
func (s *Source) String() string { return s.location }

// Remote reports whether the source is a Git server.
func (s *Source) Remote() bool {
	_, ok := s.origin.(*remote)
	return ok
}

// Folder returns the source's folder, if that is read as it stands.
func (s *Source) Folder() (dir string, ok bool) {
	_, ok = s.origin.(*folder)
	return s.dir, ok
}

// Resolve says what Checkout would give now. It costs a Git server one ref listing.
func (s *Source) Resolve(ctx context.Context) (Revision, error) {
	revision, err := s.origin.resolve(ctx)
	if err != nil {
		return Revision{}, fmt.Errorf("reading %s: %w", s, err)
	}
	return revision, nil
}

// Checkout gets the files. The caller closes the result.
func (s *Source) Checkout(ctx context.Context) (*Checkout, error) {
	return s.verified(s.origin.checkout(ctx))
}

// CheckoutIf is Checkout for a poll. It gives nil if the revision is not wanted, which costs a Git server one ref listing.
func (s *Source) CheckoutIf(ctx context.Context, wanted func(Revision) bool) (*Checkout, error) {
	if server, ok := s.origin.(*remote); ok {
		return s.verified(server.checkoutIf(ctx, wanted))
	}
	if revision, err := s.Resolve(ctx); err != nil || !wanted(revision) {
		return nil, err
	}
	return s.Checkout(ctx)
}

func (s *Source) verified(checkout *Checkout, err error) (*Checkout, error) {
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", s, err)
	case checkout == nil:
		return nil, nil
	}
	if err := s.verify(checkout, ""); err != nil {
		return nil, errors.Join(RefusedError{checkout.Revision, err}, checkout.Close())
	}
	return checkout, nil
}

// Revision names one state of a repository. It is comparable.
type Revision struct {
	// Ref is the branch or tag; empty for a folder, and for a commit named by its id.
	Ref string `json:"ref,omitempty"`
	// Commit is the id in hex; empty for a folder.
	Commit string `json:"commit,omitempty"`
	// Digest is the SHA-256 of a folder's files, in hex.
	Digest string `json:"digest,omitempty"`
}

// String spells a revision as Flux does.
func (r Revision) String() string {
	switch {
	case r.Digest != "":
		return "sha256:" + r.Digest
	case r.Commit == "":
		return ""
	case r.Ref == "":
		return "sha1:" + r.Commit
	default:
		return r.Ref + "@sha1:" + r.Commit
	}
}
