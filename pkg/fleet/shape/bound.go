package shape

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
)

// Bound compares a value with a constant, as >0 and !="none" do.
type Bound struct {
	// Op is one of <, <=, >, >=, == and !=.
	Op    token.Token
	Value *document.Node
}

var scalarTypes = map[string]document.Kind{
	"string": document.String, "bool": document.Bool, "int": document.Int, "float": document.Float, "number": document.Float,
}

// predeclared holds CUE's own names for ranges.
var predeclared = map[string]string{
	"uint":    "int & >=0",
	"uint8":   "int & >=0 & <=255",
	"uint16":  "int & >=0 & <=65535",
	"uint32":  "int & >=0 & <=4294967295",
	"uint64":  "int & >=0 & <=18446744073709551615",
	"uint128": "int & >=0 & <=340282366920938463463374607431768211455",
	"int8":    "int & >=-128 & <=127",
	"int16":   "int & >=-32768 & <=32767",
	"int32":   "int & >=-2147483648 & <=2147483647",
	"int64":   "int & >=-9223372036854775808 & <=9223372036854775807",
	"int128":  "int & >=-170141183460469231731687303715884105728 & <=170141183460469231731687303715884105727",
	"rune":    "int & >=0 & <=0x10FFFF",
	"float32": "number & >=-3.40282346638528859811704183484516925440e+38 & <=3.40282346638528859811704183484516925440e+38",
	"float64": "number & >=-1.797693134862315708145274237317043567981e+308 & <=1.797693134862315708145274237317043567981e+308",
}

// constrain narrows a scalar's shape by each part of a conjunction.
func (r reader) constrain(s *Shape, expr ast.Expr) {
	for _, part := range operands(expr, token.AND) {
		switch x := part.(type) {
		case *ast.Ident:
			r.constrainByName(s, x)
		case *ast.UnaryExpr:
			r.constrainByBound(s, x)
		default:
			panic(fmt.Sprintf("%s: this is neither a type nor a bound", part.Pos()))
		}
	}
}

func (r reader) constrainByName(s *Shape, name *ast.Ident) {
	switch kind, isType := scalarTypes[name.Name]; {
	case isType && s.Type == document.Int:
		// A whole number is the narrower type.
	case isType:
		s.Type = kind
	case predeclared[name.Name] != "":
		r.constrain(s, must(parser.ParseExpr(name.Name, predeclared[name.Name])))
	case r.definitions[name.Name] != nil:
		r.constrain(s, r.definitions[name.Name].Value)
	default:
		panic(fmt.Sprintf("%s: the type %s cannot be described", name.Pos(), name.Name))
	}
}

func (r reader) constrainByBound(s *Shape, bound *ast.UnaryExpr) {
	value := r.constant(bound.X)
	switch {
	case value.Kind == document.Null:
		return // No shape allows null.
	case bound.Op == token.MAT:
		s.Patterns = append(s.Patterns, regexp.MustCompile(value.Text))
	case bound.Op == token.NMAT:
		s.Forbidden = append(s.Forbidden, regexp.MustCompile(value.Text))
	default:
		s.Bounds = append(s.Bounds, Bound{bound.Op, value})
	}
	// With no type beside it, a bound has its operand's: >0 is any number.
	s.Type = cmp.Or(s.Type, value.Kind)
}

// constant evaluates an operand, such as -1, 1Ki or 60*60. Any number is a Float.
func (r reader) constant(expr ast.Expr) *document.Node {
	value := r.context.BuildExpr(expr)
	if value.Kind() == cue.StringKind {
		return &document.Node{Kind: document.String, Text: must(value.String())}
	}
	kinds := map[cue.Kind]document.Kind{cue.IntKind: document.Float, cue.FloatKind: document.Float}
	return &document.Node{Kind: kinds[value.Kind()], Text: string(must(value.MarshalJSON()))}
}

func (s *Shape) withinBounds(n *document.Node) bool {
	return !slices.ContainsFunc(s.Bounds, func(b Bound) bool { return !b.allows(n) })
}

func (b Bound) allows(n *document.Node) bool {
	order := compareScalars(n, b.Value)
	return map[token.Token]bool{
		token.LSS: order < 0, token.LEQ: order <= 0, token.GTR: order > 0, token.GEQ: order >= 0, token.EQL: order == 0, token.NEQ: order != 0,
	}[b.Op]
}

func compareScalars(a, b *document.Node) int {
	if a.Kind == document.String {
		return strings.Compare(a.Text, b.Text)
	}
	x, isWhole := a.Value().(int64)
	if y, alsoWhole := b.Value().(int64); isWhole && alsoWhole {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(asFloat(a), asFloat(b))
}

func asFloat(n *document.Node) float64 {
	if whole, ok := n.Value().(int64); ok {
		return float64(whole)
	}
	value, _ := n.Value().(float64)
	return value
}

// boundWords says what a shape with bounds allows.
func (s *Shape) boundWords() string {
	noun := s.Type.String()
	if s.Type == document.Int {
		noun = "a whole number"
	}
	if b := s.Bounds; len(b) == 2 && b[0].Op == token.GEQ && b[1].Op == token.LEQ {
		return fmt.Sprintf("%s from %s to %s", noun, b[0].operand(), b[1].operand())
	}
	relations := map[token.Token]string{
		token.LSS: "less than", token.LEQ: "at most", token.GTR: "greater than", token.GEQ: "at least", token.EQL: "equal to", token.NEQ: "not",
	}
	var parts []string
	for _, b := range s.Bounds {
		parts = append(parts, relations[b.Op]+" "+b.operand())
	}
	return noun + " that is " + strings.Join(parts, " and ")
}

func (b Bound) operand() string {
	if b.Value.Kind == document.String {
		return Quote(b.Value.Text)
	}
	return b.Value.Text
}
