package build

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// template is an App that is built but for its variables. It serves every
// cluster, commit and App that has its input, and whose files read the same.
type template struct {
	child.Template
	input     digest
	reads     files.Reads
	given     files.Given
	encrypted files.Encrypted
	// memo speeds up the next build of its path.
	memo []byte
	// digest is that of its objects and of the values from its files.
	digest  digest
	builtAt time.Time
	// contents holds what it has been filled in to, by the digest of the values.
	contents recent[digest, *content]
}

// content is an App's finished objects, which do not yet name the App.
type content struct {
	objects  []object.Object
	problems fleet.Problems
}

func (r *Repository) template(ctx context.Context, ref string, tree *files.Tree, input appInput) (*template, error) {
	return r.templates.get(ctx, fmt.Sprintf("%s %x", ref, input.key), func() (*template, error) {
		t := r.builder.templates.find(input, func(t *template) bool { return t.reads.HoldIn(tree) && r.stillGiven(ctx, tree, t.given) })
		if t == nil {
			memo := r.builder.templates.memoFor(input)
			answer, err := r.ask(ctx, tree, child.Request{App: &input.AppInput, Memo: memo})
			if err != nil {
				return nil, err
			}
			t = newTemplate(input, answer)
			if t.Problems.HasErrors() && memo != nil {
				t.memo = memo // The commit that mends it will be much like the one before.
			}
			if t.memo != nil {
				t.memo = r.builder.memoRoom().take(t.memo, nil)
			}
		}
		if !r.holdObjects(t.Objects) {
			return newTemplate(input, child.Response{Refusal: r.heldRefusal()}), nil
		}
		// A build that ran out of time is kept as well, or it would hold up the other Apps at each commit.
		if t.reads != nil {
			r.builder.templates.keep(input.Path.Path, t)
		}
		return t, nil
	})
}

// ask runs a step of one App's. Whatever goes wrong, short of the end of ctx, is a refusal that is that App's alone.
func (r *Repository) ask(ctx context.Context, tree *files.Tree, step child.Request) (child.Response, error) {
	answer, err := r.run(ctx, tree, step)
	if err != nil && ctx.Err() == nil {
		return child.Response{Refusal: fmt.Sprintf("%s: %v", couldNotBeRead, err)}, nil
	}
	return answer, err
}

func newTemplate(input appInput, answer child.Response) *template {
	t := &template{input: input.key, reads: answer.Reads, given: answer.Given, encrypted: answer.Encrypted, memo: answer.Memo, builtAt: time.Now()}
	if answer.Refusal != "" {
		t.Problems = child.ProblemAt(input.Path.Position, "%s %s", input.subject(), answer.Refusal)
		return t
	}
	t.Template = *answer.Template
	// The order of the objects makes no difference to a cluster.
	sums := []digest{digestOf(t.FileValues)}
	if t.Release != nil && t.Release.NeedsLive {
		sums = append(sums, t.Release.Digest) // Its offline objects do not show all that it does.
	}
	for _, o := range t.Objects {
		sums = append(sums, sha256.Sum256(o.JSON))
	}
	slices.SortFunc(sums, func(a, b digest) int { return slices.Compare(a[:], b[:]) })
	t.digest = digestOf(sums)
	return t
}

// valuesFor returns the values of the variables that the template mentions, and the mentions that lack one.
// Clusters that differ only in other variables thus share their objects.
func (t *template) valuesFor(app fleet.ClusterApp) (values map[string]child.Value, unset []child.Use) {
	if t.Uses == nil {
		return nil, nil
	}
	values = map[string]child.Value{}
	variables := app.Variables()
	for _, use := range t.Uses {
		variable, inFleet := variables[use.Name]
		switch fromFile, inFile := t.FileValues[use.Name]; {
		case inFile && (!inFleet || variable.From.Layer == fleet.FromCluster):
			values[use.Name] = fromFile
		case inFleet:
			values[use.Name] = child.Value{Text: variable.Value}
		case use.Required:
			unset = append(unset, use)
		}
	}
	return values, unset
}

func (r *Repository) content(ctx context.Context, t *template, input appInput, values map[string]child.Value) (*content, error) {
	key := digestOf(values)
	return r.contents.get(ctx, fmt.Sprintf("%p %x", t, key), func() (*content, error) {
		built, cached := t.contents.get(key)
		if !cached {
			filled, refusal, err := r.fill(ctx, t, input, values)
			if err != nil || refusal != "" {
				return refusedContent(input, refusal), err
			}
			built = filled
		}
		if len(t.Unfilled) > 0 && !r.holdObjects(built.objects) {
			return refusedContent(input, r.heldRefusal()), nil
		}
		t.contents.put(key, built)
		return built, nil
	})
}

func refusedContent(input appInput, refusal string) *content {
	return &content{problems: child.ProblemAt(input.Path.Position, "filling in the variables of %s %s", input.subject(), refusal)}
}

// fill needs a child only for the objects that have variables. The others keep the template's JSON.
func (r *Repository) fill(ctx context.Context, t *template, input appInput, values map[string]child.Value) (_ *content, refusal string, err error) {
	objects := slices.Clone(t.Objects)
	var problems fleet.Problems
	if len(t.Unfilled) > 0 {
		step := &child.Substitution{FleetName: input.FleetName, Values: values, HelmHooks: t.Release.HasHelmHooks()}
		for _, unfilled := range t.Unfilled {
			step.Objects, step.Places = append(step.Objects, objects[unfilled.Index]), append(step.Places, unfilled.Places)
		}
		answer, err := r.ask(ctx, r.tree, child.Request{Substitution: step})
		if err != nil || answer.Refusal != "" {
			return nil, answer.Refusal, err
		}
		for i, unfilled := range t.Unfilled {
			objects[unfilled.Index] = answer.Filled[i]
		}
		problems = answer.Problems
	}
	objects = slices.DeleteFunc(objects, func(o object.Object) bool { return o.JSON == nil })
	// A release's hooks may share names, and the child has dealt with its other duplicates.
	if !t.Release.HasHelmHooks() {
		var duplicates fleet.Problems
		objects, duplicates = child.Distinct(objects)
		problems = slices.Concat(problems, duplicates, stampHooks(objects))
	}
	if problems.HasErrors() {
		objects = nil
	}
	return &content{objects, problems}, "", nil
}
