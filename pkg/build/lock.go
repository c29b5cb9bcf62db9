package build

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/pkg/source/lockfile"
)

// Locker finds a fleet's sources by building it, with a resolver in place of the lock
// file. So it finds whatever a build would want, however deep that is nested.
type Locker struct {
	// Resolve says what a source stands for now.
	Resolve func(context.Context, lockfile.Source) (lockfile.Pin, error)
	// Kept holds the pins that stay, unless they are of an App that Update is given.
	Kept lockfile.Pins

	resolved once[resolution]

	mu sync.Mutex
	// updating is true while the Apps that are to be updated are built.
	updating bool
	result   Locked
	failures []string
}

type resolution struct {
	pin lockfile.Pin
	err error
}

// Locked is what a Locker has found.
type Locked struct {
	// Pins is for the lock file. Content also has the submodules, and what the lock files at Apps' refs pin.
	Pins    lockfile.Pins
	Content map[lockfile.Pin]bool
	// Failures is about sources that could not be had. Mistakes is the other errors, behind which more sources may lie.
	Failures, Mistakes fleet.Problems
}

// Load is the Builder's, for a Repository that takes its pins from the Locker.
func (l *Locker) Load(ctx context.Context, b *Builder, dir, folder string, pinned source.Pinned) (*Repository, error) {
	if l.result.Pins == nil {
		l.result.Pins, l.result.Content = lockfile.Pins{}, map[lockfile.Pin]bool{}
	}
	return b.load(ctx, dir, folder, pinned, func(s *sources, _ *files.Tree) {
		s.fetcher, s.failed = lenientFetcher{s.fetcher}, l.noteFailure
		s.pin = func(ctx context.Context, tree *files.Tree, readings []lockfile.Source) (lockfile.Pin, error) {
			if pin, settled := s.settled(tree, readings); settled {
				l.mu.Lock()
				defer l.mu.Unlock()
				l.result.Content[pin] = true
				return pin, nil
			}
			return l.pin(ctx, readings)
		}
	})
}

// lenientFetcher goes to the server for what is not vendored yet.
type lenientFetcher struct{ Fetcher }

func (f lenientFetcher) Open(ctx context.Context, pin lockfile.Pin, vendored source.Vendored) (*source.Checkout, error) {
	if checkout, err := f.Fetcher.Open(ctx, pin, vendored); err == nil || vendored == nil {
		return checkout, err
	}
	return f.Fetcher.Open(ctx, pin, nil)
}

func (l *Locker) noteFailure(failure string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failures = append(l.failures, failure)
}

func (l *Locker) pin(ctx context.Context, readings []lockfile.Source) (pin lockfile.Pin, err error) {
	l.mu.Lock()
	pin, found := firstPinned(l.result.Pins, readings)
	if !found && !l.updating {
		pin, found = firstPinned(l.Kept, readings)
	}
	l.mu.Unlock()
	if !found {
		if pin, err = l.resolve(ctx, readings); err != nil {
			return pin, err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.result.Pins[pin.Source], l.result.Content[pin] = pin, true
	return pin, nil
}

// resolve takes the first reading that there is something at, or else says what is wrong with the first.
func (l *Locker) resolve(ctx context.Context, readings []lockfile.Source) (_ lockfile.Pin, failure error) {
	for _, reading := range readings {
		found, err := l.resolved.get(ctx, fmt.Sprintf("%#v", reading), func() (resolution, error) {
			pin, err := l.Resolve(ctx, reading)
			return resolution{pin, err}, ctx.Err()
		})
		if err = cmp.Or(err, found.err); err == nil {
			return found.pin, nil
		}
		failure = cmp.Or(failure, fmt.Errorf("%s: %w", reading, err))
	}
	return lockfile.Pin{}, failure
}

// Update resolves the sources of some Apps anew. It comes before any Find.
func (l *Locker) Update(ctx context.Context, r *Repository, apps fleet.AppChoice) error {
	l.updating = true
	_, err := r.buildAll(ctx, apps)
	l.updating = false
	return err
}

// Find pins all that a fleet's builds want.
func (l *Locker) Find(ctx context.Context, r *Repository) error {
	problems, err := r.buildAll(ctx, nil)
	for _, p := range slices.Concat(r.Problems, problems) {
		isFailure := slices.ContainsFunc(l.failures, func(failure string) bool { return strings.Contains(p.Message, failure) })
		switch {
		case p.Warning && !transient(p.Message):
		case isFailure:
			l.result.Failures = append(l.result.Failures, p)
		default:
			l.result.Mistakes = append(l.result.Mistakes, p)
		}
	}
	return err
}

// Result keeps the pins that nothing has used if a build failed, as it may not have come to them.
func (l *Locker) Result() Locked {
	result := l.result
	if result.Mistakes != nil {
		result.Pins = lockfile.Pins{}
		maps.Copy(result.Pins, l.Kept)
		maps.Copy(result.Pins, l.result.Pins)
	}
	return result
}

// buildAll builds the chosen Apps in each of their clusters, and returns each problem once.
func (r *Repository) buildAll(ctx context.Context, chosen fleet.AppChoice) (fleet.Problems, error) {
	if r.Fleet == nil {
		return nil, nil
	}
	var mu sync.Mutex
	found := map[fleet.Problem]bool{}
	note := func(problems fleet.Problems) {
		mu.Lock()
		defer mu.Unlock()
		for _, p := range problems {
			found[p] = true
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * appsAtOnce)
	for i := range r.Fleet.Clusters {
		c := &r.Fleet.Clusters[i]
		if chosen.Has(fleet.ManifestsApp) {
			group.Go(func() error {
				own, err := r.manifestsFor(ctx, c, forOthers)
				if err == nil {
					note(own.problems)
				}
				return err
			})
		}
		for _, wanted := range r.Fleet.AppsIn(c.Name) {
			if chosen.Has(wanted.Name) {
				group.Go(func() error {
					app, err := r.appFor(ctx, wanted, forOthers)
					note(app.Problems)
					return err
				})
			}
		}
	}
	err := group.Wait()
	return slices.Collect(maps.Keys(found)), err
}
