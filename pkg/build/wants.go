package build

import (
	"context"
	"fmt"

	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/build/files"
)

// A child reaches no network, so it answers a step with what it wants. The parent gets that while
// the child serves other steps, and asks again. The answers decide, as files do, whether a build is reused.

// maxRounds bounds a chain of wants, each of which is known only from the answer to the last.
const maxRounds = 50

// run has a child take a step in a tree, as many times as it wants something.
func (r *Repository) run(ctx context.Context, tree *files.Tree, step child.Request) (child.Response, error) {
	return r.runLive(ctx, tree, step, nil)
}

// runLive is run for a step that may look things up in a cluster.
func (r *Repository) runLive(ctx context.Context, tree *files.Tree, step child.Request, lookup lookupFunc) (child.Response, error) {
	step.Dir, step.Checkout = tree.Dir, r.number
	for range maxRounds {
		answer, err := r.builder.children.ask(ctx, step)
		if err != nil || !answer.Wants.Any() {
			answer.Given = step.Given
			r.builder.receive(answer, tree)
			return answer, err
		}
		if err := r.give(ctx, tree, answer.Wants, &step.Given); err != nil {
			return child.Response{}, err
		}
		if err := lookUp(ctx, lookup, answer.Wants.Lookups, &step.Given); err != nil {
			return child.Response{}, err
		}
	}
	return child.Response{Refusal: fmt.Sprintf("needs more than the limit of %d sources or lookups, each named by the one before; nest them less deeply", maxRounds)}, nil
}

// receive notes what a step's answer says about the next commit's.
func (b *Builder) receive(answer child.Response, tree *files.Tree) {
	answer.Reads.Stamp(tree)
	kustomized := answer.Memo != nil
	for _, part := range answer.Parts {
		part.Reads.Stamp(tree)
		kustomized = kustomized || part.Memo != nil
	}
	if kustomized {
		b.kustomized.Store(true)
	}
}

// read is run for the little that the parent reads itself, which parses nothing.
func (r *Repository) read(ctx context.Context, use func(*files.Recorder)) error {
	var given files.Given
	for range maxRounds {
		from := files.NewRecorder(r.tree)
		from.Given = given
		use(from)
		from.Close()
		if !from.Wants.Any() {
			return nil
		}
		if err := r.give(ctx, r.tree, from.Wants, &given); err != nil {
			return err
		}
	}
	return fmt.Errorf("submodules are nested more than %d deep", maxRounds)
}

// give adds an answer to each want of a build in a tree. Only the end of ctx is an error.
func (r *Repository) give(ctx context.Context, tree *files.Tree, wants files.Wants, given *files.Given) error {
	return r.sources.give(ctx, tree, wants.Sources, given)
}

// stillGiven reports whether a build in a tree would get the same answers now. It fetches nothing.
func (r *Repository) stillGiven(ctx context.Context, tree *files.Tree, given files.Given) bool {
	return r.sources.stillGiven(ctx, tree, given)
}
