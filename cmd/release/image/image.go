// Package image makes Exclave's container image with no Docker and no base
// image: the static binary, Mozilla's CA roots, and a user that is not root.
// The same binary always gives the same digest.
package image

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/pem"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// Options describe an image.
type Options struct {
	// Arch is the binary's architecture, as in GOARCH.
	Arch string
	// Uncompressed saves seconds on an image that never leaves the machine.
	Uncompressed bool
}

// New returns the image of a static Linux binary.
func New(binary string, opts Options) (v1.Image, error) {
	files, err := rootFS(binary)
	if err != nil {
		return nil, err
	}
	var layer v1.Layer
	if opts.Uncompressed {
		layer = static.NewLayer(files, types.DockerUncompressedLayer)
	} else if layer, err = tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files)), nil
	}, tarball.WithCompressedCaching); err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: opts.Arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/exclave"},
			// The kubelet can check runAsNonRoot only against a number.
			User:   "65532:65532",
			Env:    []string{"HOME=/tmp", "PATH=/"},
			Labels: map[string]string{"org.opencontainers.image.source": "https://github.com/exclave-dev/exclave"},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// Save writes an archive that docker load and ctr images import accept.
func Save(img v1.Image, reference, path string) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(path, tag, img)
}

// Push sends the image to its registry, with the credentials that docker login keeps.
func Push(ctx context.Context, img v1.Image, reference string) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	return remote.Write(tag, img, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

// PushIndex is Push for one name that leads to an image for each architecture.
func PushIndex(ctx context.Context, images []v1.Image, reference string) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, img := range images {
		config, err := img.ConfigFile()
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	return remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

func rootFS(binary string) ([]byte, error) {
	program, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	archive.Grow(len(program) + 1<<20)
	writer := tar.NewWriter(&archive)
	for _, file := range []struct {
		name    string
		mode    int64
		content []byte
	}{
		{"etc/", 0o755, nil},
		{"etc/ssl/", 0o755, nil},
		{"etc/ssl/certs/", 0o755, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, roots()},
		{"exclave", 0o755, program},
		{"tmp/", 0o1777, nil},
	} {
		if err := writer.WriteHeader(&tar.Header{Name: file.name, Mode: file.mode, Size: int64(len(file.content))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(file.content); err != nil {
			return nil, err
		}
	}
	err = writer.Close()
	return archive.Bytes(), err
}

// roots leaves out those that Mozilla trusts only in part, which a PEM file cannot say.
func roots() []byte {
	var file []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			file = append(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return file
}
