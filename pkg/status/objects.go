package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/linkrules"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

type appInCluster struct{ cluster, app string }

// Objects implements Model.
func (l *Live) Objects(ctx context.Context, cluster, app string) (Objects, error) {
	known, _ := l.Snapshot()
	c := known.Cluster(cluster)
	if c == nil || app != fleet.ManifestsApp && c.App(app) == nil {
		return Objects{}, ErrNotFound
	}
	if coverage, readable := l.coverageOf(cluster); !readable {
		return Objects{Coverage: coverage}, nil
	}
	objects, coverage := l.objects.get(ctx, appInCluster{cluster, app})
	if objects == nil {
		return Objects{Coverage: coverage}, nil
	}
	return *objects, nil
}

// coverageOf says why a cluster's details cannot be read now, if they cannot.
func (l *Live) coverageOf(cluster string) (_ Coverage, readable bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch known := l.news[cluster]; {
	case known == nil:
		return Coverage{Missing: fmt.Sprintf("%s pulls for itself, and is not dialled. To see more of it, name it with --cluster.", cluster)}, false
	case known.reading.loading:
		return Coverage{Loading: true}, false
	case known.session == nil:
		return Coverage{Missing: fmt.Sprintf("%s cannot be read: %s", cluster, known.reading.head.Status.Message)}, false
	}
	return Coverage{}, true
}

// inSessions calls work, with a context that ends with the cluster's session, again and again until ctx ends.
func (l *Live) inSessions(ctx context.Context, cluster string, work func(context.Context, *kube.Client)) {
	for ; ctx.Err() == nil; kube.Pause(ctx, gatherFor) {
		if s := l.newsFrom(cluster).session; s != nil && s.lifetime.Err() == nil {
			ctx, cancel := context.WithCancel(ctx)
			stop := context.AfterFunc(s.lifetime, cancel)
			work(ctx, s.client)
			stop()
			cancel()
		}
	}
}

// followObjects watches an App's objects, and starts again whenever the cluster's inventory says something else of them.
func (l *Live) followObjects(ctx context.Context, key appInCluster, tell func(Objects)) {
	l.inSessions(ctx, key.cluster, func(ctx context.Context, client *kube.Client) {
		var watch *objectWatch
		defer func() { watch.stop() }()
		for ctx.Err() == nil {
			loaded := l.newsFrom(key.cluster).inventory
			stored, err := loadApp(ctx, client, key.app)
			if err != nil {
				if ctx.Err() == nil {
					tell(Objects{Coverage: Coverage{Missing: whyNoInventory(err)}})
				}
				kube.Pause(ctx, 5*retryInterval)
				return
			}
			if !watch.follows(stored) {
				watch.stop()
				watch = startObjectWatch(ctx, client, stored, tell)
			}
			// A large inventory costs much to read, and changes often during a rollout.
			for kube.Pause(ctx, time.Second); ctx.Err() == nil && l.newsFrom(key.cluster).inventory == loaded; {
				kube.Pause(ctx, gatherFor)
			}
		}
	})
}

func whyNoInventory(err error) string {
	if apierrors.IsForbidden(err) {
		return "To see objects and their drift, you need the right to list Secrets in " + contract.Namespace + ", where the cluster keeps its inventory."
	}
	return "The cluster's inventory cannot be read: " + withoutCredentials(err.Error())
}

// storedApp is what a cluster's state says of one App's objects.
type storedApp struct {
	fleet     string
	drift     fleet.Drift
	checks    []fleet.HealthCheck
	entries   []object.Entry
	leftovers []object.Leftover
	// secrets are those of the whole cluster: a hand may copy one anywhere.
	secrets object.Secrets
}

func loadApp(ctx context.Context, client *kube.Client, name string) (storedApp, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	_, record, inventory, err := state.Load(ctx, client)
	if errors.Is(record.Err, state.ErrDamaged) {
		// A reader can come between a save and the sweep of its old chunks.
		_, record, inventory, err = state.Load(ctx, client)
	}
	if err := cmp.Or(err, record.Err); err != nil {
		return storedApp{}, err
	}
	stored := storedApp{fleet: record.Fleet, drift: record.Settings.Drift, secrets: inventory.Secrets()}
	if app := state.FindApp(record.Apps, name); app != nil {
		stored.drift, stored.checks = app.Settings.Drift, app.Settings.Health.Checks
	}
	if name == fleet.ManifestsApp {
		name = ""
	}
	stored.entries = slices.Clone(slices.DeleteFunc(inventory.Entries, func(e object.Entry) bool { return e.App != name }))
	stored.leftovers = slices.Clone(slices.DeleteFunc(inventory.Leftovers, func(l object.Leftover) bool { return l.App != name }))
	return stored, nil
}

func (s storedApp) inspector() *apply.Inspector {
	return apply.NewInspector(linkrules.Rules{}, s.drift, s.checks)
}

// objectOf is the only way from what was seen in a cluster to an Object.
func (s storedApp) objectOf(ref object.Ref, found apply.Inspection) Object {
	o := Object{
		Ref: ref, Health: ObjectHealthy, Message: s.secrets.Conceal(cmp.Or(found.Unhealthy, found.Note)),
		Drifted: found.Missing || len(found.Drift) > 0, Fields: object.HideValues(found.Drift, s.secrets), ChangedBy: found.ChangedBy,
	}
	switch {
	case found.Unwritten:
		o.Health, o.Message = ObjectPending, "this content has not been written yet"
	case found.Missing:
		o.Health, o.Message = ObjectMissing, "it was deleted, or its label removed"
	case found.Stalled:
		o.Health = ObjectFailed
	case found.Unhealthy != "":
		o.Health = ObjectProgressing
	}
	return o
}
