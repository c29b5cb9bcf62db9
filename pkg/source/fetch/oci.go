package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/pkg/source/archive"
	"github.com/exclave-dev/exclave/pkg/source/lockfile"
)

var (
	chartLayers = []types.MediaType{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}
	validTag    = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	validPath   = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*$`)
	// namedDigest is a digest, perhaps after the tag that it once had.
	namedDigest = regexp.MustCompile(`^(?:(.*)@)?(sha256:[0-9a-f]{64})$`)
)

func isOCI(s lockfile.Source) bool {
	return s.Kind == lockfile.KindOCI || strings.HasPrefix(s.URL, "oci://")
}

func hostname(r name.Repository) string { return (&url.URL{Host: r.RegistryStr()}).Hostname() }

func repositoryOf(s lockfile.Source) (name.Repository, error) {
	written, ok := strings.CutPrefix(strings.TrimSuffix(s.URL+"/"+s.Name, "/"), "oci://")
	host, path, _ := strings.Cut(written, "/")
	var options []name.Option
	if contract.IsLoopback((&url.URL{Host: host}).Hostname()) {
		options = append(options, name.Insecure)
	}
	// A host with no dot in it is a host too, and no path on Docker Hub.
	registry, err := name.NewRegistry(host, options...)
	if !ok || host == "" || err != nil || !validPath.MatchString(path) {
		return name.Repository{}, errors.New("that is no repository in a registry; write oci://HOST/PATH, in lower case and with no tag")
	}
	return registry.Repo(path), nil
}

// pull has a conversation with a source's registry.
func (f *Fetcher) pull(ctx context.Context, s lockfile.Source, use func(ctx context.Context, from *remote.Puller, in name.Repository, alive func()) error) error {
	repository, err := repositoryOf(s)
	if err != nil {
		return err
	}
	login, err := f.options.Credentials.registryLogin(repository)
	advice := loginAdvice(err, "check its name, and give a login that may read it, with `helm registry login`, `docker login` or --source-credentials")
	return f.servers.talk(ctx, repository.RegistryStr(), func(ctx context.Context, alive func()) error {
		guard, err := f.newGuard(hostname(repository), helmLogin{}, alive)
		if err != nil {
			return err
		}
		defer guard.close()
		puller, err := remote.NewPuller(remote.WithTransport(guard), remote.WithAuth(authenticator(login)), remote.WithUserAgent(userAgent))
		if err != nil {
			return err
		}
		return explain(use(ctx, puller, repository, alive), advice)
	})
}

// resolveOCI takes a version for a digest, then for a tag, and then for a range of tags.
func (f *Fetcher) resolveOCI(ctx context.Context, s lockfile.Source) (lockfile.Pin, error) {
	if named := namedDigest.FindStringSubmatch(s.Version); named != nil {
		return lockfile.Pin{Source: s, Resolved: named[1], Digest: named[2]}, nil
	}
	pin := lockfile.Pin{Source: s}
	err := f.pull(ctx, s, func(ctx context.Context, from *remote.Puller, in name.Repository, _ func()) error {
		// A tag cannot hold a plus, so Helm writes an underscore.
		get := func(version string) error {
			manifest, err := from.Get(ctx, in.Tag(strings.ReplaceAll(version, "+", "_")))
			if err == nil {
				pin.Resolved, pin.Digest = version, manifest.Digest.String()
			}
			return err
		}
		if validTag.MatchString(strings.ReplaceAll(s.Version, "+", "_")) {
			if err := get(s.Version); !isNotFound(explain(err, "")) {
				return err
			}
		}
		tags, err := from.List(ctx, in)
		if err != nil {
			return err
		}
		for i, tag := range tags {
			tags[i] = strings.ReplaceAll(tag, "_", "+")
		}
		version := choose(s.Version, tags)
		if version == "" {
			return errNoVersion(tags)
		}
		return get(version)
	})
	if isNotFound(err) {
		err = errors.New("the registry has no such repository; check its name")
	}
	return pin, err
}

// layer reads a pin's manifest, and finds its content there.
func (f *Fetcher) layer(ctx context.Context, pin lockfile.Pin, from store) (blob, unpacker, error) {
	var manifest *v1.Manifest
	err := from.read(ctx, f.manifestBlob(pin), func(r io.ReadSeeker) (err error) {
		if manifest, err = v1.ParseManifest(r); err != nil {
			return source.Refusal("its manifest is not an OCI manifest")
		}
		return nil
	})
	if err != nil {
		return blob{}, nil, err
	}
	// As in Flux, an artifact's content is its first layer.
	i := slices.IndexFunc(manifest.Layers, func(l v1.Descriptor) bool {
		return pin.Kind != lockfile.KindChart || slices.Contains(chartLayers, l.MediaType)
	})
	switch {
	case i < 0 && pin.Kind == lockfile.KindChart:
		return blob{}, nil, source.Refusal("it is not a Helm chart; read other artifacts with from.oci")
	case i < 0 || manifest.Layers[i].Digest.Algorithm != "sha256":
		return blob{}, nil, source.Refusal("it has no layer of files; make it with `flux push artifact`")
	case manifest.Layers[i].Size > maxArchiveSize:
		return blob{}, nil, errTooLarge("its archive", maxArchiveSize)
	case pin.Kind == lockfile.KindChart:
		return f.layerBlob(pin, manifest.Layers[i], "tgz"), asArchive(archive.InFolder), nil
	case len(manifest.Layers) == 1:
		return f.layerBlob(pin, manifest.Layers[i], "layer"), asArchiveOrFile, nil
	default:
		return f.layerBlob(pin, manifest.Layers[i], "layer"), asArchive(archive.AtTop), nil
	}
}

// asArchiveOrFile also takes Flux's static layer, which is one file as it is.
func asArchiveOrFile(r io.ReadSeeker) (*source.Checkout, error) {
	start := make([]byte, 2)
	_, _ = io.ReadFull(r, start) // What is shorter is no archive.
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	if bytes.Equal(start, []byte{0x1f, 0x8b}) {
		return asArchive(archive.AtTop)(r)
	}
	return asFile("artifact.yaml")(r)
}

// differing words the library's own check of a digest as that of the store is.
func differing(err error) error {
	if err != nil && (strings.Contains(err.Error(), "does not match requested digest") || strings.Contains(err.Error(), "error verifying")) {
		return errDiffers
	}
	return err
}

func (f *Fetcher) manifestBlob(pin lockfile.Pin) blob {
	return blob{pin.Digest, nameOf(pin, pin.Digest, "manifest"), func(ctx context.Context, to io.Writer) error {
		err := f.pull(ctx, pin.Source, func(ctx context.Context, from *remote.Puller, in name.Repository, _ func()) error {
			manifest, err := from.Get(ctx, in.Digest(pin.Digest))
			if err != nil {
				return differing(err)
			}
			return copyAtMost(to, bytes.NewReader(manifest.Manifest), manifest.Size, maxManifestSize, "its manifest")
		})
		if isNotFound(err) {
			return fmt.Errorf("the registry has nothing with the digest %s; run `exclave lock --update`", pin.Digest)
		}
		return err
	}}
}

func (f *Fetcher) layerBlob(pin lockfile.Pin, layer v1.Descriptor, extension string) blob {
	digest := layer.Digest.String()
	return blob{digest, nameOf(pin, digest, extension), func(ctx context.Context, to io.Writer) error {
		return f.pull(ctx, pin.Source, func(ctx context.Context, from *remote.Puller, in name.Repository, alive func()) error {
			found, err := from.Layer(ctx, in.Digest(digest))
			if err != nil {
				return err
			}
			content, err := found.Compressed()
			if err != nil {
				return differing(err)
			}
			defer content.Close()
			return differing(copyAtMost(watchedWriter{to, alive}, content, layer.Size, maxArchiveSize, "its archive"))
		})
	}}
}
