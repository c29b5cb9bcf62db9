package cuefiles

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/token"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/fleet/shape"
	"github.com/exclave-dev/exclave/pkg/text"
)

// structText is a struct as CUE prints it in an error, with the schema's part in it.
var structText = regexp.MustCompile(`\{.*\}`)

// userPosition returns a position in one of the user's files, or the zero one.
func (e *evaluation) userPosition(pos token.Pos) text.Position {
	if !pos.IsValid() || e.sources[pos.Filename()] == nil {
		return text.Position{}
	}
	return position(pos)
}

// positions lists the places in the user's files that an error involves.
func (e *evaluation) positions(err error) []token.Pos {
	var all []token.Pos
	for _, one := range errors.Errors(err) {
		for _, pos := range append([]token.Pos{one.Position()}, one.InputPositions()...) {
			if e.userPosition(pos).File != "" {
				all = append(all, pos)
			}
		}
	}
	return all
}

// describe gives one problem for each place that an error is about.
func (e *evaluation) describe(err error, near text.Position) []document.Problem {
	var problems []document.Problem
	seen := map[text.Position]bool{}
	for _, one := range causes(err) {
		at := near
		if places := e.positions(one); places != nil {
			at = position(places[0])
		}
		if !seen[at] {
			seen[at] = true
			// CUE's path names the clauses on the way too, as in for[].
			fields := slices.DeleteFunc(slices.Clone(one.Path()), func(step string) bool { return strings.HasSuffix(step, "[]") })
			problems = append(problems, document.Problem{Position: at, Message: strings.TrimPrefix(strings.Join(fields, ".")+": "+message(one), ": ")})
		}
	}
	return problems
}

// causes leaves out the headings with which CUE introduces the arms of a disjunction.
func causes(err error) []errors.Error {
	all := errors.Errors(err)
	if rest := slices.DeleteFunc(slices.Clone(all), func(one errors.Error) bool {
		return strings.Contains(message(one), "empty disjunction")
	}); len(rest) > 0 {
		return rest
	}
	return all
}

func message(err errors.Error) string {
	text := strings.TrimPrefix(err.Error(), strings.Join(err.Path(), ".")+": ")
	return shorten(structText.ReplaceAllString(strings.Join(strings.Fields(text), " "), "{...}"))
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > 200 {
		return string(runes[:200]) + "..."
	}
	return text
}

func (e *evaluation) unset(v cue.Value, parent text.Position, path string) document.Problem {
	content := shape.Display(path) + " is missing"
	if rule := e.userPosition(v.Pos()); rule.File != "" {
		content += fmt.Sprintf(", and %s requires it", rule)
	}
	return document.Problem{Position: parent, Message: content + "; add it"}
}

// explain says why a field has no value. It blames a value that was written
// down, and cites the rules that the value breaks.
func (e *evaluation) explain(v cue.Value, written *document.Node, at, parent text.Position, path string) document.Problem {
	name, err := cmp.Or(shape.Display(path), "its value"), v.Err()
	if err == nil {
		if v.IncompleteKind() == cue.BytesKind {
			return document.Problem{Position: at, Message: name + " is in single quotes, which make bytes in CUE; use double quotes"}
		}
		want := shorten(structText.ReplaceAllString(strings.Join(strings.Fields(fmt.Sprint(v)), " "), "{...}"))
		return document.Problem{Position: parent, Message: fmt.Sprintf("%s has no single value; give it one that satisfies %s (%s)", name, want, at)}
	}
	value, rules := "", e.clauses(err)
	if written != nil && written.Kind == document.String {
		value = shape.Quote(written.Text)
	} else if written != nil {
		value = written.Text
	} else {
		for i, rule := range slices.Backward(rules) {
			if rule.literal {
				value, at, rules = rule.text, rule.at, slices.Delete(rules, i, i+1)
				break
			}
		}
	}
	reason := message(causes(err)[0])
	isConflict := strings.HasPrefix(reason, "conflicting values") || strings.HasPrefix(reason, "invalid value")
	var cited []string
	for _, rule := range rules {
		cited = append(cited, fmt.Sprintf("%s (%s)", rule.text, rule.at))
	}
	switch {
	case value != "" && cited != nil && isConflict:
		return document.Problem{Position: at, Message: fmt.Sprintf("%s %s does not satisfy %s; change one of them", name, value, strings.Join(cited, " and "))}
	case written != nil && rules != nil:
		reason += fmt.Sprintf(" (%s)", rules[0].at)
	}
	return document.Problem{Position: at, Message: name + ": " + reason}
}

// clause is the value of a field in the user's CUE.
type clause struct {
	at      text.Position
	text    string
	literal bool
}

// clauses finds the innermost field around each place that an error involves.
func (e *evaluation) clauses(err error) []clause {
	var all []clause
	for _, pos := range e.positions(err) {
		var value ast.Expr
		ast.Walk(e.sources[pos.Filename()], func(n ast.Node) bool {
			inside := n.Pos().Offset() <= pos.Offset() && pos.Offset() < n.End().Offset()
			if field, ok := n.(*ast.Field); ok && inside {
				value = field.Value
			}
			return inside
		}, nil)
		if _, isStruct := value.(*ast.StructLit); value == nil || isStruct {
			continue
		}
		text, _ := format.Node(value)
		_, literal := value.(*ast.BasicLit)
		if c := (clause{position(value.Pos()), shorten(strings.Join(strings.Fields(string(text)), " ")), literal}); !slices.Contains(all, c) {
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b clause) int {
		return cmp.Or(cmp.Compare(a.at.File, b.at.File), cmp.Compare(a.at.Line, b.at.Line), cmp.Compare(a.at.Column, b.at.Column))
	})
	return all
}
