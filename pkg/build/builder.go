// Package build turns a checkout into a fleet and each cluster's objects.
//
// A repository is untrusted, so CUE, YAML and kustomize run in a child process
// that has limits on time and memory, reaches no network, runs no program and
// reads nothing outside the checkout. Each build records what it read, and is
// not run again until one of those things changes.
package build

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/build/launch"
	"github.com/exclave-dev/exclave/pkg/build/sops"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/source"
)

// Builder builds one checkout after another, and reuses what has not changed.
// It is safe for concurrent use, and needs no closing: idle children end.
type Builder struct {
	// Fetcher gets what a repository takes from elsewhere. Set it before the first Load.
	Fetcher Fetcher

	// Keys decrypt SOPS files. They are read again at each Load.
	Keys sops.Keys
	// Review gives objects with stand-ins for encrypted values, so that no key is needed. No cluster may be given those.
	Review bool

	children *pool
	// open counts the repositories that have not been closed.
	open atomic.Int32
	// kustomized is true once a large kustomization has been built, as the next commit may well need again.
	kustomized atomic.Bool
	// mostHeld is the most bytes of built objects that a checkout may have.
	mostHeld int64
	// loads numbers the checkouts.
	loads     atomic.Int64
	templates templateCache
	pins      pins
	// opened holds the secrets of encrypted files, and parts what units were built to with other values.
	opened recent[openedKey, sops.Opened]
	parts  recent[partKey, *child.Part]

	mu        sync.Mutex
	fleet     *builtFleet
	manifests map[string][]*child.Part // by a Cluster's manifests path
	// The patched objects that the newest checkout has used, and that the one before did.
	patched, patchedBefore map[patchKey]child.Patched
}

type builtFleet struct {
	path     string
	reads    files.Reads
	given    files.Given
	fleet    *fleet.Fleet
	problems fleet.Problems
}

// New returns a Builder. A zero field of limits means its default.
func New(limits Limits) *Builder {
	return &Builder{
		children:  newPool(limits.withDefaults()),
		mostHeld:  limits.withDefaults().Memory,
		templates: templateCache{byPath: map[string]*recent[*template, *template]{}},
		pins:      pins{byRef: map[string]*pin{}},
		manifests: map[string][]*child.Part{},
		patched:   map[patchKey]child.Patched{},
	}
}

// Expect lets a child process start while the next checkout is being fetched.
func (b *Builder) Expect() {
	if b.kustomized.Load() {
		b.children.warm(launch.Kustomize)
	} else {
		b.children.warm(launch.Anything)
	}
}

// Load reads the fleet in a folder of the checkout at dir. Mistakes and limits
// are the result's Problems; an error means that it could not look. pinned is
// called for the refs of Apps, when they are first rendered.
func (b *Builder) Load(ctx context.Context, dir, folder string, pinned source.Pinned) (*Repository, error) {
	return b.load(ctx, dir, folder, pinned, func(*sources, *files.Tree) {})
}

// LoadCheckout is Load for one commit after another. It does not read again the files that Git says are the same.
func (b *Builder) LoadCheckout(ctx context.Context, checkout *source.Checkout, folder string, pinned source.Pinned) (*Repository, error) {
	return b.load(ctx, checkout.Dir, folder, pinned, func(_ *sources, tree *files.Tree) { tree.Version = checkout.Version })
}

func (b *Builder) load(ctx context.Context, dir, folder string, pinned source.Pinned, prepare func(*sources, *files.Tree)) (*Repository, error) {
	folder = path.Clean(filepath.ToSlash(folder))
	if !filepath.IsLocal(folder) {
		return nil, fmt.Errorf("--path %s is outside the repository; give a folder from the repository's root, such as clusters", folder)
	}
	tree, err := files.Open(dir)
	if err != nil {
		return nil, err
	}
	r := &Repository{builder: b, tree: tree, number: b.loads.Add(1), pinned: pinned, heldCopies: map[patchKey]bool{}}
	r.keys = &keyring{Keyring: b.Keys.Read(), earlier: &b.opened}
	r.sources = newSources(b.Fetcher, tree, folder)
	prepare(r.sources, tree)
	built, err := b.loadFleet(ctx, r, folder)
	if err != nil {
		tree.Close()
		return nil, errors.Join(err, r.sources.close())
	}
	r.Fleet, r.Problems = built.fleet, built.problems
	if built.fleet != nil {
		b.keepOnly(built.fleet)
		b.templates.keepOnly(built.fleet)
		r.pins = b.pins.acquire(built.fleet)
	}
	b.open.Add(1)
	return r, nil
}

func (b *Builder) loadFleet(ctx context.Context, r *Repository, folder string) (*builtFleet, error) {
	b.mu.Lock()
	last := b.fleet
	b.mu.Unlock()
	if last != nil && last.path == folder && last.reads.HoldIn(r.tree) && r.stillGiven(ctx, r.tree, last.given) {
		return last, nil
	}
	answer, err := r.run(ctx, r.tree, child.Request{Fleet: folder})
	if err != nil {
		return nil, err
	}
	if answer.Refusal != "" {
		return &builtFleet{problems: child.ProblemAt(child.FileStart(folder), "loading the fleet %s", answer.Refusal)}, nil
	}
	built := &builtFleet{path: folder, reads: answer.Reads, given: answer.Given, problems: answer.Problems}
	if err := json.Unmarshal(answer.Fleet, &built.fleet); err != nil {
		return nil, fmt.Errorf("decoding the fleet: %w", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fleet = built
	return built, nil
}

// keepOnly forgets what the newest fleet has no use for.
func (b *Builder) keepOnly(f *fleet.Fleet) {
	b.opened.turn()
	b.parts.turn()
	used := map[string]bool{}
	for _, cluster := range f.Clusters {
		for _, manifest := range cluster.Manifests {
			used[manifest.Path] = true
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.manifests, func(path string, _ []*child.Part) bool { return !used[path] })
	b.patchedBefore, b.patched = b.patched, map[patchKey]child.Patched{}
}
