package reconcile

import (
	"context"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// standBy asks for the Lease if the cluster is this reconciler's share, or if its
// holder is cut off from Git and a poll since then shows that this reconciler is not.
func (w *worker) standBy(ctx context.Context, client *kube.Client, record state.Record, holder string) {
	w.memory.Store(nil)
	if w.board.standing(w.Name).holder != holder {
		w.board.post(w.Name, func(s *Standing) { s.holder = holder })
		w.log.Info("standing by", "holder", holder)
		w.Observer.Progress(w.Name, "waiting for the Lease of "+holder+" to lapse")
	}
	view, _ := w.board.look()
	switch {
	case record.Successor != "" || w.once != nil:
		w.sawCutOff = time.Time{}
	case !record.Status.CutOff:
		w.sawCutOff = time.Time{}
		if w.isMyShare(view, record, holder) {
			w.askForLease(ctx, client)
		}
	case w.sawCutOff.IsZero():
		w.sawCutOff = time.Now()
		signal(w.polls)
	case view.poll.Began.After(w.sawCutOff) && !view.poll.CutOff:
		w.askForLease(ctx, client)
	}
}

func (w *worker) askForLease(ctx context.Context, client *kube.Client) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := state.AskForLease(ctx, client, w.identity); err != nil {
		w.log.Warn("cannot ask for the Lease", "error", err)
	}
}

func (w *worker) passOnPolls(ctx context.Context, client *kube.Client) {
	passOn := make(chan struct{}, 1)
	w.board.post(w.Name, func(s *Standing) { s.passOn = passOn })
	for await(ctx, passOn); ctx.Err() == nil; await(ctx, passOn) {
		if err := state.AskForPoll(ctx, client); err != nil {
			w.log.Warn("cannot pass a webhook's call on to the holder", "error", err)
		}
	}
}
