// Package fetch gets what a fleet takes from outside its repository: charts, OCI artifacts, other Git
// repositories and single files. Content is fetched by its digest, kept in a cache, and checked at each use.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/pkg/source/archive"
	"github.com/exclave-dev/exclave/pkg/source/lockfile"
)

// Options are all optional.
type Options struct {
	// Upstream is the URL of the fleet's repository, and Git the credentials for its server.
	Upstream string
	Git      source.Credentials
	// Credentials is for every other server.
	Credentials Credentials
	// CacheDir is where content is kept. Without one that can be written, it is fetched each time.
	CacheDir string
	// Timeout bounds one download: a minute by default.
	Timeout time.Duration
	// Patient gives a server all of Timeout to begin its answer, as suits a command that holds up nothing else.
	Patient bool
}

// Fetcher is safe for concurrent use, and several processes may share its cache.
type Fetcher struct {
	options Options
	cache   cache
	servers *servers
}

// New returns a Fetcher. It dials nothing.
func New(options Options) *Fetcher {
	options.Timeout = cmp.Or(options.Timeout, time.Minute)
	return &Fetcher{options: options, cache: cache{options.CacheDir, maxCacheSize}, servers: newServers(options.Timeout, options.Patient)}
}

// Check refuses a source that is never fetched, and makes a submodule's URL absolute. It dials nothing.
func (f *Fetcher) Check(s lockfile.Source) (lockfile.Source, error) {
	if s.Kind == lockfile.KindSubmodule && lockfile.IsRelative(s.URL) {
		joined, ok := lockfile.Join(lockfile.WithoutCredentials(f.options.Upstream), s.URL)
		if f.options.Upstream == "" || !ok {
			return s, errors.New("its URL is relative, and leads to no Git server from here; give this clone an origin on a server, or write the whole URL")
		}
		s.URL = joined
	}
	switch s.Kind {
	case lockfile.KindGit, lockfile.KindSubmodule:
		server, err := source.ServerOf(s.URL)
		// The user chose how the fleet's own server is reached.
		if err != nil || strings.HasPrefix(server, "ssh:") || f.isUpstream(server) {
			return s, err
		}
		return s, checkWebURL(s.URL)
	case lockfile.KindOCI, lockfile.KindChart:
		if isOCI(s) {
			_, err := repositoryOf(s)
			return s, err
		}
		return s, checkWebURL(s.URL)
	default:
		return s, checkWebURL(s.URL)
	}
}

func checkWebURL(written string) error {
	switch u, err := url.Parse(written); {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return errors.New("that is no server's URL; start it with https://, or oci:// for a registry")
	case u.Scheme == "http" && !contract.IsLoopback(u.Hostname()):
		return errPlainHTTP
	default:
		return nil
	}
}

// Open unpacks a pin's content, from the vendored files unless those are nil. The caller closes the result.
func (f *Fetcher) Open(ctx context.Context, pin lockfile.Pin, vendored source.Vendored) (*source.Checkout, error) {
	return f.open(ctx, pin, store{cache: f.cache, vendored: vendored})
}

// vendor returns the files, by name, from which Open can take a pin's content. It reuses those that are vendored already, if they are sound.
func (f *Fetcher) vendor(ctx context.Context, pin lockfile.Pin, vendored source.Vendored) (map[string][]byte, error) {
	from := store{cache: f.cache, vendored: vendored, copies: map[string][]byte{}}
	checkout, err := f.open(ctx, pin, from)
	if err != nil && vendored != nil {
		return f.vendor(ctx, pin, nil)
	} else if err != nil {
		return nil, err
	}
	return from.copies, checkout.Close()
}

func (f *Fetcher) open(ctx context.Context, pin lockfile.Pin, from store) (checkout *source.Checkout, err error) {
	content, unpack, err := f.contentOf(ctx, pin, from)
	if err != nil {
		return nil, err
	}
	err = from.read(ctx, content, func(r io.ReadSeeker) (err error) {
		checkout, err = unpack(r)
		return err
	})
	if _, invalid := errors.AsType[archive.Invalid](err); invalid || errors.Is(err, source.ErrTooLarge) {
		return nil, source.Refusal(err.Error())
	}
	return checkout, err
}

// unpacker turns content that has been checked into files.
type unpacker func(io.ReadSeeker) (*source.Checkout, error)

func (f *Fetcher) contentOf(ctx context.Context, pin lockfile.Pin, from store) (blob, unpacker, error) {
	if inRegistry, moved := registryOf(pin); moved {
		pin.Source = inRegistry
	}
	switch {
	case pin.Commit != "":
		return f.snapshot(pin), func(r io.ReadSeeker) (*source.Checkout, error) { return source.UnpackSnapshot(ctx, r, pin.Commit) }, nil
	case isOCI(pin.Source):
		return f.layer(ctx, pin, from)
	case pin.Kind == lockfile.KindChart:
		return f.webBlob(pin, pin.Archive, "tgz"), asArchive(archive.InFolder), nil
	default:
		return f.webBlob(pin, pin.URL, "file"), asFile(lockfile.FileName(pin.URL)), nil
	}
}

func asArchive(layout archive.Layout) unpacker {
	return func(r io.ReadSeeker) (*source.Checkout, error) {
		return source.NewCheckout(func(dir string) error { return archive.Unpack(r, layout, dir) })
	}
}

func asFile(name string) unpacker {
	return func(r io.ReadSeeker) (*source.Checkout, error) {
		return source.NewCheckout(func(dir string) error {
			file, err := os.Create(filepath.Join(dir, name))
			if err != nil {
				return err
			}
			_, err = io.Copy(file, r)
			return errors.Join(err, file.Close())
		})
	}
}

// The limits on what is downloaded. An archive fits in a repository's vendor folder.
const (
	maxArchiveSize  = 64 << 20
	maxIndexSize    = 256 << 20
	maxManifestSize = 4 << 20
)

func errTooLarge(what string, limit int64) error {
	return source.Refusal(fmt.Sprintf("%s is larger than the limit of %d MiB", what, limit>>20))
}

// copyAtMost refuses at once a size that is known to be too large. It is -1 if it is not known.
func copyAtMost(to io.Writer, from io.Reader, size, limit int64, what string) error {
	if size > limit {
		return errTooLarge(what, limit)
	}
	copied, err := io.Copy(to, io.LimitReader(from, limit+1))
	if copied > limit {
		return errTooLarge(what, limit)
	}
	return err
}
