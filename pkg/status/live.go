package status

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/workerset"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// gatherFor is the pause after acting on a change, in which further ones gather.
const gatherFor = 200 * time.Millisecond

// Live is the Model of a reconciler's source and chosen clusters. It only reads.
// Each cluster has a follower, which replaces that cluster's news; Run turns the news into snapshots.
type Live struct {
	reconciler *reconcile.Reconciler
	// shares is true if the reconciler has workers, whose connections are then used.
	shares bool
	// decoding keeps a commit to hundreds of clusters from taking every processor.
	decoding chan struct{}
	objects  *onDemand[appInCluster, Objects]
	pods     *onDemand[string, homePods]

	wake    chan struct{}
	mu      sync.Mutex
	news    map[string]*news
	current *Fleet
	changed chan struct{}
	polled  time.Time
}

// NewLive makes the model of a reconciler that only follows its source.
func NewLive(r *reconcile.Reconciler) *Live {
	l := &Live{
		reconciler: r, decoding: make(chan struct{}, 1), wake: make(chan struct{}, 1), news: map[string]*news{}, changed: make(chan struct{}),
		current: &Fleet{Source: r.Source.String(), Loading: true, Clusters: []Cluster{}, Links: []Link{}},
	}
	l.objects, l.pods = newOnDemand(l.followObjects, l.announce), newOnDemand(l.followPods, l.announce)
	return l
}

// NewLiveSharing makes the model of a reconciler that runs, and uses its workers' connections.
func NewLiveSharing(r *reconcile.Reconciler) *Live {
	l := NewLive(r)
	l.shares = true
	return l
}

// Run keeps the model current until ctx ends.
func (l *Live) Run(ctx context.Context) {
	var details sync.WaitGroup
	defer details.Wait()
	details.Go(func() { l.objects.run(ctx) })
	details.Go(func() { l.pods.run(ctx) })
	followers := workerset.New(ctx, l.follow)
	defer followers.Wait()

	composer := composer{source: l.reconciler.Source.String(), choice: l.reconciler.Choice}
	for ctx.Err() == nil {
		source, sourceChanged := l.reconciler.SourceView()
		targets := targetsOf(source, l.reconciler.Choice)
		followers.Update(targets)
		if next, changed := composer.compose(source, l.newsOf(targets)); changed {
			l.mu.Lock()
			l.current = next
			l.mu.Unlock()
			l.announce()
		}
		kube.Pause(ctx, gatherFor)
		select {
		case <-ctx.Done():
		case <-sourceChanged:
		case <-l.wake:
		}
	}
}

// Snapshot implements Model.
func (l *Live) Snapshot() (*Fleet, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current, l.changed
}

// History implements Model.
func (l *Live) History(cluster, app string) []Release {
	return l.newsFrom(cluster).history.of(app)
}

func (l *Live) announce() {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.changed)
	l.changed = make(chan struct{})
}

// pollSoon has Git polled ahead of its interval, at most once a second.
func (l *Live) pollSoon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.polled) > time.Second {
		l.polled = time.Now()
		l.reconciler.PollHere()
	}
}

// target is a cluster that is dialled.
type target struct {
	kube.Address
	fleet  string
	isHome bool
}

func targetsOf(source reconcile.SourceView, choice reconcile.Choice) map[string]target {
	addresses, isHome := source.Remembered, map[string]bool(nil)
	if source.Fleet != nil {
		addresses, isHome = clustersToRead(source.Fleet, choice)
	}
	targets := make(map[string]target, len(addresses))
	for _, address := range addresses {
		targets[address.Name] = target{Address: address, fleet: source.FleetName, isHome: isHome[address.Name]}
	}
	return targets
}

// newsOf returns the news of each target, and forgets that of other clusters.
func (l *Live) newsOf(targets map[string]target) map[string]*news {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.news, func(name string, _ *news) bool { _, stays := targets[name]; return !stays })
	for name := range targets {
		if l.news[name] == nil {
			l.news[name] = noNews()
		}
	}
	return maps.Clone(l.news)
}

// newsFrom never returns nil.
func (l *Live) newsFrom(cluster string) *news {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known := l.news[cluster]; known != nil {
		return known
	}
	return noNews()
}

// tell replaces a cluster's news with a changed copy.
func (l *Live) tell(cluster string, change func(*news)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := noNews()
	if known := l.news[cluster]; known != nil {
		*next = *known
	}
	change(next)
	l.news[cluster] = next
	signal(l.wake)
}

func (f Fleet) link(home, host string) *Link {
	if i := slices.IndexFunc(f.Links, func(l Link) bool { return l.Home == home && l.Host == host }); i >= 0 {
		return &f.Links[i]
	}
	return nil
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
