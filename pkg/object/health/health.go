// Package health judges an object by CEL expressions, as Flux's healthCheckExprs do.
// The object's top-level fields, such as metadata and status, are the variables.
package health

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// State is what a check makes of an object.
type State string

// The states.
const (
	Current    State = "Current"
	InProgress State = "InProgress"
	Failed     State = "Failed"
)

// Result is an object's state, and the reason for any but Current.
type Result struct {
	State  State
	Reason string
}

// Expressions are a check's source. Only Current is required.
type Expressions struct{ Current, Failed, InProgress string }

// Check is a compiled set of expressions. It is safe for concurrent use.
type Check struct {
	rules   []rule
	current string
}

// rule gives an object a state if its expression is true.
type rule struct {
	name       string
	expression *expression
	state      State
}

// New compiles a check.
func New(source Expressions) (*Check, error) {
	if source.Current == "" {
		return nil, errors.New("current: an expression is required")
	}
	check := &Check{current: oneLine(source.Current)}
	for _, r := range []struct {
		name, text string
		state      State
	}{{"inProgress", source.InProgress, InProgress}, {"failed", source.Failed, Failed}, {"current", source.Current, Current}} {
		if r.text == "" {
			continue
		}
		compiled, err := compile(r.text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		check.rules = append(check.rules, rule{name: r.name, expression: compiled, state: r.state})
	}
	return check, nil
}

// Evaluate looks at observedGeneration, and then at inProgress, failed and current: the first that is true decides.
// An expression that has no answer, as when a field is not there yet, leaves the object in progress.
func (c *Check) Evaluate(obj *unstructured.Unstructured) Result {
	observed, found, _ := unstructured.NestedInt64(obj.Object, "status", "observedGeneration")
	if generation := obj.GetGeneration(); found && generation != 0 && observed != generation {
		return Result{InProgress, fmt.Sprintf("its status is of generation %d, and it is at generation %d", observed, generation)}
	}
	for _, r := range c.rules {
		holds, err := r.expression.evaluate(obj.Object)
		switch {
		case err != nil && obj.GetKind() == "Secret":
			return Result{InProgress, fmt.Sprintf("the health check %q has no answer; the reason is withheld, because it may quote a Secret", r.name)}
		case err != nil:
			return Result{InProgress, fmt.Sprintf("the health check %q has no answer: %v", r.name, err)}
		case holds && r.state == Current:
			return Result{State: Current}
		case holds:
			return Result{r.state, fmt.Sprintf("the health check %q is true: %s", r.name, oneLine(r.expression.text))}
		}
	}
	return Result{InProgress, `the health check "current" is false: ` + c.current}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
