package tools

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// release is a program, or a .tar.gz that holds it, and the list of checksums published beside it.
type release struct{ url, checksums string }

func (f *Finder) release(name string) (release, bool) {
	switch name {
	case "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl":
		url := fmt.Sprintf("%s/release/v%s/bin/%s/%s/%s", f.KubernetesURL, cmp.Or(f.Kubernetes, kubernetesVersion), runtime.GOOS, runtime.GOARCH, name)
		return release{url, url + ".sha256"}, true
	case "etcd":
		dir := f.GitHubURL + "/etcd-io/etcd/releases/download/v" + etcdVersion
		return release{fmt.Sprintf("%s/etcd-v%s-%s-%s.tar.gz", dir, etcdVersion, runtime.GOOS, runtime.GOARCH), dir + "/SHA256SUMS"}, true
	case "kustomize":
		dir := f.GitHubURL + "/kubernetes-sigs/kustomize/releases/download/kustomize/v" + kustomizeVersion
		return release{fmt.Sprintf("%s/kustomize_v%s_%s_%s.tar.gz", dir, kustomizeVersion, runtime.GOOS, runtime.GOARCH), dir + "/checksums.txt"}, true
	}
	return release{}, false
}

func (f *Finder) fromRelease(ctx context.Context, name string) error {
	bin := filepath.Join(cmp.Or(f.pinned(name), f.Cache), "bin")
	if name == "cue" {
		return f.goInstall(ctx, "cuelang.org/go/cmd/cue@v"+cueVersion, bin)
	}
	r, ok := f.release(name)
	if !ok {
		return fmt.Errorf("no release of %s is known", name)
	}
	f.Log.Info("Downloading", "url", r.url, "into", bin)
	checksums, err := get(ctx, r.checksums)
	if err != nil {
		return err
	}
	content, err := get(ctx, r.url)
	if err != nil {
		return err
	}
	if !listed(string(checksums), path.Base(r.url), fmt.Sprintf("%x", sha256.Sum256(content))) {
		return fmt.Errorf("%s does not match its checksum in %s", r.url, r.checksums)
	}
	if strings.HasSuffix(r.url, ".tar.gz") {
		if content, err = extract(content, name); err != nil {
			return fmt.Errorf("looking for %s in %s: %w", name, r.url, err)
		}
	}
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	partial := filepath.Join(bin, name+".partial")
	if err := os.WriteFile(partial, content, 0o755); err != nil {
		return err
	}
	return os.Rename(partial, filepath.Join(bin, name))
}

// goInstall builds a released module, which Go checks against its checksum database.
func (f *Finder) goInstall(ctx context.Context, program, bin string) error {
	f.Log.Info("Building", "program", program, "into", bin)
	cmd := exec.CommandContext(ctx, "go", "install", program)
	cmd.Env = append(os.Environ(), "GOBIN="+bin)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go install %s: %w: %s", program, err, out)
	}
	return nil
}

// listed tells whether a line of checksums is sum alone, or sum and file.
func listed(checksums, file, sum string) bool {
	for line := range strings.Lines(checksums) {
		if fields := strings.Fields(line); len(fields) > 0 && fields[0] == sum && (len(fields) == 1 || fields[1] == file) {
			return true
		}
	}
	return false
}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

func extract(archive []byte, name string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if err != nil {
			return nil, err
		}
		if header.Typeflag == tar.TypeReg && path.Base(header.Name) == name {
			return io.ReadAll(files)
		}
	}
}
