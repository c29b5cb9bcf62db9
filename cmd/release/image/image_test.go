package image_test

import (
	"archive/tar"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/exclave-dev/exclave/cmd/release/image"
	"github.com/exclave-dev/exclave/test/must"
)

func TestSavedAndPushedImagesAreTheSame(t *testing.T) {
	check := func(err error) {
		t.Helper()
		must.Succeed(t, err)
	}
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("HOME", dir)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	binary, archive := filepath.Join(dir, "exclave"), filepath.Join(dir, "image.tar")
	tag, err := name.NewTag(server.Listener.Addr().String() + "/exclave:v1")
	check(errors.Join(err, os.WriteFile(binary, []byte("program"), 0o600)))

	first, err := image.New(binary, image.Options{Arch: "arm64"})
	check(err)
	second, err := image.New(binary, image.Options{Arch: "arm64"})
	check(err)
	check(errors.Join(image.Save(first, tag.String(), archive), image.Push(t.Context(), second, tag.String())))

	saved, err := tarball.ImageFromPath(archive, &tag)
	check(err)
	pulled, err := remote.Image(tag)
	check(err)
	savedDigest, _ := saved.Digest()
	if digest, err := pulled.Digest(); err != nil || digest != savedDigest {
		t.Errorf("pushed %s (%v), saved %s", digest, err, savedDigest)
	}
	config, err := pulled.ConfigFile()
	check(err)
	if config.Architecture != "arm64" || config.Config.User != "65532:65532" || !slices.Equal(config.Config.Entrypoint, []string{"/exclave"}) {
		t.Errorf("config: %+v", config)
	}

	files, layers := map[string][]byte{}, mutate.Extract(pulled)
	defer layers.Close()
	for reader := tar.NewReader(layers); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		check(err)
		files[header.Name], err = io.ReadAll(reader)
		check(err)
	}
	if string(files["exclave"]) != "program" || !x509.NewCertPool().AppendCertsFromPEM(files["etc/ssl/certs/ca-certificates.crt"]) {
		t.Error("the image lacks the binary or the CA roots")
	}
}
