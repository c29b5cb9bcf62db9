package build

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/build/launch"
)

const (
	// idleTime is how long a child waits for another step before its memory goes back.
	idleTime = 500 * time.Millisecond
	// patience is about what starting a child costs. A step waits that long for a
	// busy child before it starts another, so a small repository needs only one.
	patience = 50 * time.Millisecond
)

// pool owns the children.
type pool struct {
	limits Limits
	// Holding a token of any of these is the right to use one child. fleets is for
	// loading a fleet, which may be what makes the builds under way obsolete.
	first, others, fleets chan struct{}

	mu   sync.Mutex
	idle []*process
}

func newPool(limits Limits) *pool {
	p := &pool{limits: limits, first: make(chan struct{}, 1), fleets: make(chan struct{}, 1)}
	if limits.Parallel > 1 {
		p.others = make(chan struct{}, limits.Parallel-1)
	}
	return p
}

func (p *pool) ask(ctx context.Context, r child.Request) (child.Response, error) {
	spare := p.others
	if r.Fleet != "" {
		spare = p.fleets
	}
	token, err := p.wait(ctx, spare)
	if err != nil {
		return child.Response{}, err
	}
	defer func() { <-token }()
	worker, err := p.take(launch.Anything)
	if err != nil {
		return child.Response{}, fmt.Errorf("starting the build's child process: %w", err)
	}
	answer, usable, err := worker.ask(ctx, r, p.limits)
	if usable {
		p.putIdle(worker)
	}
	return answer, err
}

// warm starts a child for a step that is about to come, unless there is one.
func (p *pool) warm(expect launch.Expectation) {
	select {
	case p.first <- struct{}{}:
		defer func() { <-p.first }()
	default:
		return
	}
	if worker, err := p.take(expect); err == nil { // The step will meet any error again.
		p.putIdle(worker)
	}
}

func (p *pool) take(expect launch.Expectation) (*process, error) {
	if worker := p.takeIdle(); worker != nil {
		return worker, nil
	}
	return startProcess(expect)
}

func (p *pool) wait(ctx context.Context, spare chan struct{}) (chan struct{}, error) {
	var others chan struct{}
	for impatient := time.After(patience); ctx.Err() == nil; {
		select {
		case p.first <- struct{}{}:
			return p.first, nil
		case others <- struct{}{}:
			return others, nil
		case <-impatient:
			others = spare
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (p *pool) takeIdle() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	worker := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	worker.idle.Stop()
	return worker
}

func (p *pool) putIdle(worker *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, worker)
	worker.idle = time.AfterFunc(idleTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, worker); i >= 0 {
			p.idle = slices.Delete(p.idle, i, i+1)
			worker.End()
		}
	})
}

func (p *pool) endIdle() {
	for worker := p.takeIdle(); worker != nil; worker = p.takeIdle() {
		worker.End()
	}
}
