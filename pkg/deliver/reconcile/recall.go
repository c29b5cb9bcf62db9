package reconcile

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
)

const (
	// connectTimeout is how long a cluster may take over its first answer.
	connectTimeout = 10 * time.Second
	// headStart is how long Git, or a guess at a cluster, has to itself before the next thing is tried too.
	headStart = 2 * time.Second
)

// recall finds the clusters for a reconciler that has never read a valid fleet, from what the clusters remember.
func (r *Reconciler) recall(ctx context.Context) {
	retry := backoff(headStart, time.Minute)
	for first := true; ctx.Err() == nil; first = false {
		waiting, cancel := context.WithTimeout(ctx, retry.Step())
		seen, changed := r.shared.view()
		for seen.revision == nil && waiting.Err() == nil && (!first || seen.poll.Began.IsZero()) {
			await(waiting, changed)
			seen, changed = r.shared.view()
		}
		cancel()
		if seen.revision != nil {
			return
		}
		if members := r.rememberedUnlessRead(ctx); len(members) > 0 {
			r.Log.Warn("no fleet has been read from Git; repairing drift from what each cluster stores", "clusters", len(members))
			r.shared.updateView(func(v *view) {
				if v.revision == nil {
					v.membership = &membership{members: members}
				}
			})
			return
		}
	}
}

// rememberedUnlessRead gives up once a fleet has been read. A large one takes longer than Git's head start, and has many clusters to dial.
func (r *Reconciler) rememberedUnlessRead(ctx context.Context) map[string]member {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watching.Go(func() {
		defer cancel()
		for seen, changed := r.shared.view(); seen.revision == nil && ctx.Err() == nil; seen, changed = r.shared.view() {
			await(ctx, changed)
		}
	})
	if members := r.remembered(ctx); ctx.Err() == nil {
		return members
	}
	return nil
}

// remembered finds the chosen clusters without Git. One cluster that holds this
// source's state names the rest, and the newest state among them has the last word.
func (r *Reconciler) remembered(ctx context.Context) map[string]member {
	newest, found := r.findOne(ctx)
	if !found {
		return nil
	}
	for _, record := range r.readAll(ctx, r.Choice.among(newest.Roster())) {
		if record.Err == nil && record.Fleet == newest.Fleet && record.Settings.Delivery == newest.Settings.Delivery && record.Taken.After(newest.Taken) {
			newest = record
		}
	}
	members := map[string]member{}
	for _, address := range r.Choice.among(newest.Roster()) {
		members[address.Name] = member{Address: address, fleet: newest.Fleet}
	}
	return members
}

func (c Choice) among(roster []state.Peer) []kube.Address {
	var chosen []kube.Address
	for _, peer := range roster {
		if c.Matches(peer.Name, peer.Labels) {
			chosen = append(chosen, peer.Address)
		}
	}
	return chosen
}

// findOne tries one guess after another, so that it dials as few strangers as it can.
func (r *Reconciler) findOne(ctx context.Context) (state.Record, bool) {
	guesses := r.Dialer.Guesses()
	slices.SortStableFunc(guesses, func(a, b kube.Address) int {
		return slices.Index(r.Choice.Names, b.Name) - slices.Index(r.Choice.Names, a.Name)
	})
	var guessing sync.WaitGroup
	defer guessing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan state.Record, len(guesses))
	for pending := 0; (len(guesses) > 0 || pending > 0) && ctx.Err() == nil; {
		if len(guesses) > 0 {
			address := guesses[0]
			guessing.Go(func() { record, _ := r.read(ctx, address); answers <- record })
			guesses, pending = guesses[1:], pending+1
		}
		select {
		case record := <-answers:
			pending--
			if r.recognizes(record) {
				return record, true
			}
		case <-time.After(headStart):
		}
	}
	return state.Record{}, false
}

// recognizes is true of state that came from this source, or of a cluster that the user named.
func (r *Reconciler) recognizes(record state.Record) bool {
	named := slices.Contains(r.Choice.Names, record.Cluster) || record.Cluster == r.Dialer.InCluster
	return record.Exists && record.Err == nil && r.Choice.MayDial(record.Cluster, record.Settings.Delivery) && (named || record.Source == r.source())
}

func (r *Reconciler) readAll(ctx context.Context, addresses []kube.Address) []state.Record {
	var reading sync.WaitGroup
	records := make([]state.Record, len(addresses))
	for i, address := range addresses {
		r.pacer.waitForFirstDial(ctx)
		if ctx.Err() != nil {
			break
		}
		reading.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, headStart)
			defer cancel()
			records[i], _ = r.read(ctx, address)
		})
	}
	reading.Wait()
	return records
}

func (r *Reconciler) read(ctx context.Context, address kube.Address) (state.Record, error) {
	client, record, err := r.connect(ctx, address)
	if err == nil {
		client.Close()
	}
	return record, err
}
