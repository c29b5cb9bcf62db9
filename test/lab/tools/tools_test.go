package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/exclave-dev/exclave/test/must"
)

// published is a Finder with an empty PATH and cache, and the files that its release server holds, by URL.
func published(t *testing.T) (*Finder, map[string][]byte) {
	t.Setenv("PATH", t.TempDir())
	files := map[string][]byte{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, ok := files["http://"+r.Host+r.URL.Path]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(content)
	}))
	t.Cleanup(server.Close)
	return &Finder{Cache: t.TempDir(), KubernetesURL: server.URL, GitHubURL: server.URL, Log: slog.New(slog.DiscardHandler)}, files
}

func TestReleasesAreFetchedOnce(t *testing.T) {
	f, files := published(t)
	server, _ := f.release("kube-apiserver")
	files[server.url] = []byte("kube-apiserver")
	files[server.checksums] = fmt.Appendf(nil, "%x", sha256.Sum256(files[server.url]))

	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	tarred := tar.NewWriter(zipped)
	content := fstest.MapFS{"v3/README.md": {}, "v3/etcd": {Data: []byte("etcd")}, "v3/etcdctl": {}}
	must.Succeed(t, errors.Join(tarred.AddFS(content), tarred.Close(), zipped.Close()))
	etcd, _ := f.release("etcd")
	files[etcd.url] = archive.Bytes()
	files[etcd.checksums] = fmt.Appendf(nil, "00  other.zip\n%x  %s\n", sha256.Sum256(archive.Bytes()), path.Base(etcd.url))

	for range 2 {
		for _, name := range []string{"kube-apiserver", "etcd"} {
			found, err := f.Find(t.Context(), name)
			if got, _ := os.ReadFile(found); err != nil || string(got) != name {
				t.Fatalf("Find(%s) holds %q: %v", name, got, err)
			}
		}
		clear(files)
	}
}

func TestBadReleasesAreRefused(t *testing.T) {
	f, files := published(t)
	r, _ := f.release("kubectl")
	files[r.url], files[r.checksums] = []byte("damaged"), fmt.Appendf(nil, "%x", sha256.Sum256([]byte("whole")))
	for name, want := range map[string]string{"kubectl": "does not match its checksum", "etcd": "404"} {
		if _, err := f.Find(t.Context(), name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Find(%s) = %v, want %q", name, err, want)
		}
	}
	if kept, _ := os.ReadDir(filepath.Join(f.Cache, "bin")); len(kept) > 0 {
		t.Errorf("the cache holds %v", kept)
	}
}

func TestPathComesFirst(t *testing.T) {
	f, _ := published(t)
	want := filepath.Join(os.Getenv("PATH"), "etcd")
	must.Succeed(t, os.WriteFile(want, nil, 0o755))
	if got, err := f.Find(t.Context(), "etcd"); got != want {
		t.Errorf("Find = %q (%v), want %s", got, err, want)
	}
}

func TestAnotherKubernetesIsKeptApart(t *testing.T) {
	f, files := published(t)
	for _, version := range []string{"", "1.30.3"} {
		f.Kubernetes = version
		server, _ := f.release("kube-apiserver")
		files[server.url] = []byte(server.url)
		files[server.checksums] = fmt.Appendf(nil, "%x", sha256.Sum256(files[server.url]))
		path, err := f.Find(t.Context(), "kube-apiserver")
		if content, _ := os.ReadFile(path); err != nil || string(content) != server.url || !strings.Contains(server.url, "/v"+version) {
			t.Errorf("for %q, found what came from %s: %v", version, content, err)
		}
	}
}
