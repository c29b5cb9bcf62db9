package dist_test

import (
	"archive/zip"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/exclave-dev/exclave/cmd/release/dist"
	"github.com/exclave-dev/exclave/cmd/release/image"
	"github.com/exclave-dev/exclave/test/must"
)

func TestRelease(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/exclave:v1")
	must.Succeed(t, err)
	r := dist.Release{
		Version: "v1", Image: tag.String(), Binaries: t.TempDir(),
		Platforms: []string{"linux/amd64", "linux/arm64", "darwin/arm64", "windows/amd64"},
	}
	must.Succeed(t, os.CopyFS(r.Binaries, fstest.MapFS{
		"linux/amd64/exclave": {Data: []byte("one")}, "linux/arm64/exclave": {Data: []byte("two")},
		"darwin/arm64/exclave": {Data: []byte("three")}, "windows/amd64/exclave.exe": {Data: []byte("four")},
	}))
	dir, again := t.TempDir(), t.TempDir()
	images, err := r.Write(dir)
	must.Succeed(t, err)
	_, err = r.Write(again)
	must.Succeed(t, err)

	if got := run(t, dir, "sha256sum", "--check", filepath.Join(again, dist.Checksums)); strings.Count(got, ": OK\n") != 6 {
		t.Errorf("want four archives and two images, the same each time; got:\n%s", got)
	}
	run(t, again, "tar", "-xzf", "exclave_v1_darwin_arm64.tar.gz")
	if got := run(t, again, "sh", "-c", "test -x exclave && cat exclave"); got != "three" {
		t.Errorf("the archive for macOS holds %q", got)
	}
	zipped, err := zip.OpenReader(filepath.Join(dir, "exclave_v1_windows_amd64.zip"))
	must.Succeed(t, err)
	defer zipped.Close()
	if got, err := fs.ReadFile(zipped, "exclave.exe"); string(got) != "four" {
		t.Errorf("the archive for Windows holds %q: %v", got, err)
	}

	must.Succeed(t, image.PushIndex(t.Context(), images, r.Image))
	for _, arch := range []string{"amd64", "arm64"} {
		saved, err := tarball.ImageFromPath(filepath.Join(dir, "exclave-image_v1_linux_"+arch+".tar"), &tag)
		must.Succeed(t, err)
		pulled, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		must.Succeed(t, err)
		want, _ := saved.Digest()
		if got, err := pulled.Digest(); err != nil || got != want {
			t.Errorf("a node on %s pulls %s (%v), and %s was saved", arch, got, err, want)
		}
	}
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}
