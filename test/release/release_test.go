// Package release_test installs Exclave outside the checkout, in both ways that
// a user can, and applies a fleet with it. `make test-dist` runs it.
package release_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/cmd/release/dist"
	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

var distDir = flag.String("dist", "", "the folder that `make dist` filled, which is named after its version")

const module = "github.com/exclave-dev/exclave"

func TestInstalledOutsideTheCheckout(t *testing.T) {
	if *distDir == "" {
		t.Skip("run make dist test-dist")
	}
	commit := strings.TrimSpace(lab.Run(t, exec.Command("git", "rev-parse", "HEAD")).OK(t))
	archived, installed := fromArchive(t), byGoInstall(t, commit)
	l := lab.Start(t, lab.Options{Clusters: lab.Named("hq", "east"), NoBinary: true})
	git := l.GitServer(t, gitserver.Options{})
	git.Commit(t, gitserver.Files{
		"clusters/fleet.cue": `package fleet
fleet: {metadata: name: "release", spec: image: "example.com/exclave:v1"}
clusters: {hq: {}, east: spec: manifests: ["app"]}
peerings: east: spec: {home: "hq", hosts: names: ["east"]}
`,
	})

	for way, binary := range map[string]string{"archive": archived, "go-install": installed} {
		t.Run(way, func(t *testing.T) {
			exclave := func(args ...string) lab.Result {
				cmd := l.Command(binary, args...)
				cmd.Dir, cmd.Env = t.TempDir(), append(cmd.Env, "PATH=", "HOME="+t.TempDir())
				return lab.Run(t, cmd)
			}
			version := strings.Fields(exclave("version").OK(t))[1]
			// Go gives a commit that has no tag a version that ends in its id.
			if version != filepath.Base(*distDir) && (way == "archive" || !strings.HasSuffix(version, commit[:12])) {
				t.Errorf("its version is %s", version)
			}
			git.Commit(t, gitserver.Files{"app/kustomization.yaml": fmt.Sprintf(
				"configMapGenerator: [{name: installed, literals: [by=%s], options: {disableNameSuffixHash: true}}]", way)})
			exclave("diff", git.URL).Exits(t, 1)
			t.Log(version, "\n", exclave("apply", git.URL).OK(t))
			exclave("diff", git.URL).OK(t)
			if got := l.Cluster("east").Kubectl(t, "get", "configmap", "installed", "-o", "jsonpath={.data.by}").OK(t); got != way {
				t.Errorf("east has what %q applied", got)
			}
			l.Cluster("hq").Kubectl(t, "get", "node", "exclave-east").OK(t)
		})
	}
}

func fromArchive(t *testing.T) string {
	verify := exec.Command("sha256sum", "--check", dist.Checksums)
	verify.Dir = *distDir
	lab.Run(t, verify).OK(t)
	dir, name := t.TempDir(), fmt.Sprintf("exclave_%s_%s_%s.tar.gz", filepath.Base(*distDir), runtime.GOOS, runtime.GOARCH)
	lab.Run(t, exec.Command("tar", "-C", dir, "-xzf", filepath.Join(*distDir, name))).OK(t)
	return filepath.Join(dir, "exclave")
}

// byGoInstall has Git take the module from the checkout's repository, and from nowhere else.
// It builds as `make dist` does, so that the two share compiled libraries.
func byGoInstall(t *testing.T, commit string) string {
	dir := t.TempDir()
	cmd := exec.Command("go", "install", "-trimpath", "-ldflags=-s -w", module+"/cmd/exclave@"+commit)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOBIN="+dir, "GOPRIVATE="+module, "CGO_ENABLED=0", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+lab.Root(t)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	lab.Run(t, cmd).OK(t)
	return filepath.Join(dir, "exclave")
}
