// Package tools finds the programs that a lab runs: on PATH, else from
// conda-forge when micromamba is there, else from their makers' releases.
// What it fetches goes into a cache outside the checkout.
package tools

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/test/lab/filelock"
)

// KubernetesVariable names another release for control planes to run, such as 1.30.3.
const KubernetesVariable = "EXCLAVE_LAB_KUBERNETES"

const (
	kubernetesVersion = "1.34.3"
	etcdVersion       = "3.6.5"
	cueVersion        = "0.17.1"
	kustomizeVersion  = "5.7.1"
)

// Finder says where to look.
type Finder struct {
	// Cache is the folder that receives what is fetched.
	Cache string
	// Kubernetes is a release to use whatever is on PATH. Its programs have a folder of their own.
	Kubernetes string
	// KubernetesURL and GitHubURL are where the makers publish their releases.
	KubernetesURL, GitHubURL string
	Log                      *slog.Logger
}

// New returns a Finder that uses the user's cache folder, or $EXCLAVE_LAB_TOOLS.
func New(log *slog.Logger) (*Finder, error) {
	f := &Finder{
		Cache: os.Getenv("EXCLAVE_LAB_TOOLS"), Kubernetes: os.Getenv(KubernetesVariable),
		KubernetesURL: "https://dl.k8s.io", GitHubURL: "https://github.com", Log: log,
	}
	if f.Cache != "" {
		return f, nil
	}
	cache, err := os.UserCacheDir()
	f.Cache = filepath.Join(cache, "exclave-lab")
	return f, err
}

// Find returns the path of a program, fetching it first if need be.
func (f *Finder) Find(ctx context.Context, name string) (string, error) {
	if path, ok := f.installed(name); ok {
		return path, nil
	}
	if err := os.MkdirAll(f.Cache, 0o755); err != nil {
		return "", err
	}
	lock, err := filelock.Acquire(ctx, filepath.Join(f.Cache, "lock"))
	if err != nil {
		return "", err
	}
	defer lock.Close()

	var failures []error
	for _, fetch := range f.sources(name) {
		if path, ok := f.installed(name); ok {
			return path, nil
		}
		failures = append(failures, fetch(ctx, name))
	}
	if path, ok := f.installed(name); ok {
		return path, nil
	}
	return "", fmt.Errorf("%s is not on PATH, and could not be fetched: %w", name, errors.Join(failures...))
}

// sources lists the ways to fetch a program, in the order of trying.
func (f *Finder) sources(name string) []func(context.Context, string) error {
	if name == "promtool" {
		return []func(context.Context, string) error{f.promtoolFromDebian}
	}
	return []func(context.Context, string) error{f.fromConda, f.fromRelease}
}

// pinned returns the folder for a program of the release that was asked for, or else "".
func (f *Finder) pinned(name string) string {
	if f.Kubernetes == "" || !strings.HasPrefix(name, "kube") {
		return ""
	}
	return filepath.Join(f.Cache, "k8s-"+f.Kubernetes)
}

func (f *Finder) installed(name string) (string, bool) {
	if prefix := f.pinned(name); prefix != "" {
		path, err := exec.LookPath(filepath.Join(prefix, "bin", name))
		return path, err == nil
	}
	// A kubectl on PATH may be too old for the API server; the one beside it is not.
	if name == "kubectl" {
		if server, ok := f.installed("kube-apiserver"); ok {
			if path, err := exec.LookPath(filepath.Join(filepath.Dir(server), name)); err == nil {
				return path, true
			}
		}
	}
	for _, candidate := range []string{name, filepath.Join(f.Cache, "k8s", "bin", name), filepath.Join(f.Cache, "bin", name), filepath.Join(f.Cache, name, "bin", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, true
		}
	}
	return "", false
}

// fromConda makes the same environment as lab.sh does, so that they share it.
func (f *Finder) fromConda(ctx context.Context, name string) error {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return errors.New("micromamba is not on PATH")
	}
	prefix, verb := filepath.Join(f.Cache, "k8s"), "create"
	version, others := kubernetesVersion, []string{"etcd", "runc", "coredns", "cue", "kustomize", "kubernetes-helm=4"}
	if pinned := f.pinned(name); pinned != "" {
		prefix, version, others = pinned, f.Kubernetes, nil
	}
	packages := append(others, "kubernetes-server="+version, "kubernetes-node="+version, "kubernetes-client="+version)
	if name == "prometheus" { // One test needs it, so it has a folder of its own.
		prefix, packages = filepath.Join(f.Cache, name), []string{name}
	}
	if _, err := os.Stat(filepath.Join(prefix, "conda-meta")); err == nil {
		verb = "install"
	}
	f.Log.Info("Fetching the lab's tools from conda-forge, once", "for", name, "into", prefix)
	args := slices.Concat([]string{verb, "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge"}, packages)
	if out, err := exec.CommandContext(ctx, micromamba, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("micromamba: %w: %s", err, out)
	}
	return nil
}
