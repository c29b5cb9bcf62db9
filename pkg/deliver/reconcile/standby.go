package reconcile

import (
	"context"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// askTimeout bounds a request for the Lease.
const askTimeout = 2 * time.Second

// standBy is called again and again while another reconciler holds the Lease.
func (w *worker) standBy(ctx context.Context, client *kube.Client, record state.Record, holder string) {
	w.memory.Store(nil)
	if w.shared.status(w.Name).holder != holder {
		w.shared.update(w.Name, func(s *ClusterStatus) { s.holder = holder })
		w.log.Info("standing by", "holder", holder)
		w.Observer.Progress(w.Name, "waiting for the Lease of "+holder+" to lapse")
	}
	view, _ := w.shared.view()
	standby := decide.Standby{Config: w.config(), Holder: holder, Record: record, Git: view.git(), Clusters: len(view.membership.members), SawCutOff: w.sawCutOff}
	move, sawCutOff := standby.Decide(time.Now())
	w.sawCutOff = sawCutOff
	switch move {
	case decide.PollGit:
		signal(w.polls)
	case decide.AskForLease:
		w.askForLease(ctx, client)
	case decide.KeepWaiting:
	}
}

func (w *worker) askForLease(ctx context.Context, client *kube.Client) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := state.AskForLease(ctx, client, w.identity); err != nil {
		w.log.Warn("cannot ask for the Lease", "error", err)
	}
}

func (w *worker) forwardPolls(ctx context.Context, client *kube.Client) {
	forward := make(chan struct{}, 1)
	w.shared.update(w.Name, func(s *ClusterStatus) { s.forwardPoll = forward })
	for await(ctx, forward); ctx.Err() == nil; await(ctx, forward) {
		if err := state.AskForPoll(ctx, client); err != nil {
			w.log.Warn("cannot pass a webhook's call on to the holder", "error", err)
		}
	}
}
