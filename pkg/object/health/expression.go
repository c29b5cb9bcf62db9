package health

import (
	"fmt"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/ext"
)

// costLimit is what Kubernetes allows one validation rule: about a tenth of a second.
const costLimit = 1_000_000

// environment has the libraries that Flux offers.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.DefaultUTCTimeZone(true), cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), ext.Strings(), ext.Sets(), ext.Encoders())
})

type expression struct {
	text    string
	program cel.Program
}

// Compile returns what is wrong with an expression, in one line, or nil.
func Compile(expression string) error {
	_, err := compile(expression)
	return err
}

func compile(text string) (*expression, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(text)
	if issues.Err() != nil {
		return nil, firstOf(issues)
	}
	if env, err = env.Extend(variablesOf(parsed)...); err != nil {
		return nil, err
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, firstOf(issues)
	}
	if result := checked.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the expression must be true or false, and is of type %s", result)
	}
	program, err := env.Program(checked, cel.CostLimit(costLimit))
	return &expression{text: text, program: program}, err
}

// variablesOf declares each name that an expression uses, since a kind may have any top-level fields.
func variablesOf(parsed *cel.Ast) []cel.EnvOption {
	declared := []string{"bool", "bytes", "double", "int", "list", "map", "null_type", "optional_type", "string", "type", "uint"}
	var variables []cel.EnvOption
	for _, identifier := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		if name := identifier.AsIdent(); !slices.Contains(declared, name) {
			declared, variables = append(declared, name), append(variables, cel.Variable(name, cel.DynType))
		}
	}
	return variables
}

func firstOf(issues *cel.Issues) error {
	first := issues.Errors()[0]
	if first.Location.Line() < 1 {
		return fmt.Errorf("invalid CEL: %s", oneLine(first.Message))
	}
	return fmt.Errorf("invalid CEL at %d:%d of the expression: %s", first.Location.Line(), first.Location.Column()+1, oneLine(first.Message))
}

func (e *expression) evaluate(variables map[string]any) (bool, error) {
	result, _, err := e.program.Eval(variables)
	if err != nil {
		return false, err
	}
	holds, isBool := result.Value().(bool)
	if !isBool {
		return false, fmt.Errorf("it must be true or false, and is of type %s", result.Type().TypeName())
	}
	return holds, nil
}
