// Package cuefiles evaluates a fleet's CUE files together with its YAML and JSON
// documents, as one value. It gives back documents that know where each value was
// written, and CUE's errors as single lines. It reaches no registry, and reads
// only through the function that it is given.
package cuefiles

import (
	"fmt"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/text"
)

// Package is the package that a fleet's files must name.
const Package = "fleet"

// Parse reads one CUE file. With problems it may still return the part that parsed.
func Parse(name string, data []byte) (*ast.File, []document.Problem) {
	text, problems := document.Text(name, data)
	if problems != nil {
		return nil, problems
	}
	file, err := parser.ParseFile(name, text)
	if err != nil {
		// What follows a syntax error is mostly its echo.
		first := errors.Errors(err)[0]
		at := position(first.Position())
		at.File = name
		return file, []document.Problem{{Position: at, Message: "invalid CUE: " + strings.Replace(message(first), "'IDENT' ", "", 1)}}
	}
	for _, decl := range file.Decls {
		if attr, ok := decl.(*ast.Attribute); ok {
			if key, _ := attr.Split(); key == "extern" || key == "if" || key == "ignore" {
				problems = append(problems, problemAt(attr.Pos(), "@%s is not supported: a fleet is all of its files, and they read no others; remove it", key))
			}
		}
	}
	return file, problems
}

func position(pos token.Pos) text.Position {
	return text.Position{File: pos.Filename(), Line: max(pos.Line(), 1), Column: max(pos.Column(), 1)}
}

func problemAt(pos token.Pos, format string, args ...any) document.Problem {
	return document.Problem{Position: position(pos), Message: fmt.Sprintf(format, args...)}
}
