package reconcile

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// listingTimeout is how long Git may take to say where a ref points.
const listingTimeout = 20 * time.Second

// verifyAgain is when a refused commit gets another look, since its key or signature may have become valid.
const verifyAgain = 5 * time.Minute

// A rest after each poll spares the Git server, since every cluster asks for one when its Lease is
// taken. The longest is well inside the time for which a new holder waits to hear from Git.
const (
	restPerCluster = time.Millisecond
	longestRest    = 500 * time.Millisecond
)

// poller remembers what Git has shown.
type poller struct {
	*Reconciler
	good *revision
	// rejected is the last revision that did not validate, and why.
	rejected source.Revision
	why      string
	mistakes fleet.Problems
	// retryAt is when to load that again, if it only ran out of time; zero otherwise.
	retryAt time.Time
	retry   wait.Backoff
	// signers is the digest of the keys that rejected was verified with.
	signers [sha256.Size]byte
}

// poll reads Git at each interval and on request. first, if any, is already in the shared state.
func (r *Reconciler) poll(ctx context.Context, first *revision) {
	p := poller{Reconciler: r, good: first}
	defer func() { p.good.close() }()
	var tick <-chan time.Time
	if r.mode == decide.Forever {
		tick = time.Tick(r.Interval)
	}
	for {
		var retry <-chan time.Time
		if delay := time.Until(p.retryAt); delay > 0 && r.mode == decide.Forever {
			retry = time.After(delay)
		}
		periodic := false
		select {
		case <-retry:
		case <-ctx.Done():
			return
		case <-tick:
			periodic = true
		case <-r.polls:
		}
		p.look(ctx, periodic)
		if view, _ := r.shared.view(); view.membership != nil {
			kube.Pause(ctx, min(time.Duration(len(view.membership.members))*restPerCluster, longestRest))
		}
	}
}

// look polls once. A periodic poll has every cluster decide again, as a controller's resync does; another, only if it brings news.
func (p *poller) look(ctx context.Context, periodic bool) {
	poll, previous := decide.Poll{Began: time.Now()}, p.good
	problem, err := p.read(ctx)
	if ctx.Err() != nil && p.good == previous {
		return
	}
	poll.Problem = problem
	if err != nil {
		poll.Problem, poll.CutOff = "Git cannot be read: "+err.Error(), true
	}
	if seen, _ := p.shared.view(); !periodic && poll.Problem == "" && seen.poll.Problem == "" && seen.revision == p.good {
		p.shared.confirm(poll.Began)
		return
	}
	var members *membership
	if p.good != previous {
		members = p.Choice.membership(p.good.fleet)
		p.Log.Info("new revision", "revision", p.good.name, "took", time.Since(poll.Began))
		for _, name := range p.Choice.Names {
			if p.good.fleet.Cluster(name) == nil {
				p.Log.Warn("the fleet has no such cluster", "cluster", name)
			}
		}
	}
	var before decide.Poll
	p.shared.updateView(func(v *view) {
		before, v.poll = v.poll, poll
		if poll.Problem == "" {
			v.revision, v.confirmed, v.rejection = p.good, poll.Began, Rejection{}
		} else if !poll.CutOff {
			v.rejection = Rejection{Revision: p.rejected.String(), Mistakes: p.mistakes}
		}
		if members != nil {
			v.membership = members
		}
	})
	if p.good != previous {
		previous.close()
	}
	p.announce(before, poll)
}

// read returns a problem for a revision that cannot be used, and an error when Git cannot be read.
func (p *poller) read(ctx context.Context) (problem string, err error) {
	var id source.Revision
	signers := p.Source.SignersDigest()
	checkout, err := p.checkoutIf(ctx, func(listed source.Revision) bool {
		id = listed
		switch {
		case p.good != nil && id == p.good.id && !p.good.repository.KeysChanged():
			return false
		case id == p.rejected && p.signers == signers && (p.retryAt.IsZero() || time.Now().Before(p.retryAt)):
			problem = p.why
			return false
		}
		p.signers = signers
		p.Builder.Expect()
		return true
	})
	if checkout == nil && err == nil {
		return problem, nil
	}
	if refused, ok := errors.AsType[source.RefusedError](err); ok {
		p.rejected, p.why, p.mistakes, p.retryAt = refused.Revision, refused.Error(), nil, time.Now().Add(verifyAgain)
		return p.why, nil
	}
	if errors.Is(err, source.ErrTooLarge) {
		return p.reject(id, err.Error(), nil), nil
	}
	if err != nil {
		return "", err
	}
	repository, err := p.Builder.LoadCheckout(ctx, checkout, p.Path, p.Source.Pinned(p.Timeout))
	if err != nil {
		return "", errors.Join(err, checkout.Close())
	}
	release := func() { _ = errors.Join(repository.Close(), checkout.Close()) }
	if repository.Fleet == nil {
		release()
		return p.reject(checkout.Revision, firstError(repository.Problems), repository.Problems), nil
	}
	p.good = newRevision(checkout, repository, release)
	return "", nil
}

// checkoutIf refuses a signed commit that is older than the last good one.
func (p *poller) checkoutIf(ctx context.Context, wanted func(source.Revision) bool) (*source.Checkout, error) {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	listing := time.AfterFunc(listingTimeout, func() { giveUp(context.DeadlineExceeded) })
	defer listing.Stop()
	checkout, err := p.Source.CheckoutIf(ctx, func(id source.Revision) bool {
		listing.Stop()
		return wanted(id)
	})
	if checkout == nil || p.good == nil {
		return checkout, err
	}
	checkout.Signed, err = p.good.signed.Then(checkout.Signed, time.Now())
	if err != nil {
		return nil, errors.Join(source.RefusedError{Revision: checkout.Revision, Reason: err}, checkout.Close())
	}
	return checkout, nil
}

func (p *poller) reject(id source.Revision, why string, mistakes fleet.Problems) string {
	if id != p.rejected {
		p.retry = buildBackoff()
	}
	p.mistakes, p.retryAt = mistakes, time.Time{}
	if build.TimedOut(mistakes) {
		p.retryAt = time.Now().Add(p.retry.Step())
	}
	p.rejected, p.why = id, fmt.Sprintf("%s does not validate: %s", phrase.Revision(id.String()), why)
	return p.why
}

// announce speaks for the fleet. Each reconciler sees the same commits, so the
// tokens are ones that they agree on.
func (p *poller) announce(before, now decide.Poll) {
	good := ""
	if p.good != nil {
		good = p.good.name
	}
	switch {
	case now.CutOff && !before.CutOff:
		p.Observer.Event(notify.Event{Reason: "GitOperationFailed", Message: now.Problem, Failure: true})
	case now.CutOff || now.Problem == before.Problem:
	case now.Problem != "":
		p.Observer.Event(notify.Event{
			Revision: p.rejected.String(), Reason: "ValidationFailed", Message: now.Problem, Failure: true, Token: good + " " + p.rejected.String(),
		})
	default:
		p.Observer.Event(notify.Event{Revision: good, Reason: "ValidationSucceeded", Message: phrase.Revision(good) + " was read, and is valid"})
	}
}
