package child

import (
	"fmt"
	"slices"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text"
)

// flaw is something wrong with a built object, however it was built.
type flaw struct {
	// path leads to the field, and value is what it holds, if that is to be shown.
	path  []string
	value string
	// message follows the object's name.
	message string
	warning bool
	// ciphertext is the SOPS value that the flaw is about, if any.
	ciphertext string
}

func flawAt(path []string, value, format string, args ...any) []flaw {
	return []flaw{{path: path, value: value, message: fmt.Sprintf(format, args...)}}
}

// checkObject finds what must not reach a cluster, and what an API server would refuse by name.
// Whether a hook is flawed depends on what the object belongs to, so the caller says.
func checkObject(o object.Object, value map[string]any, asHook []flaw) []flaw {
	if encrypted := checkCiphertext(o, value); encrypted != nil {
		return encrypted // whatever else is wrong may be right once it is decrypted
	}
	return slices.Concat(checkName(o, value), checkNamespace(o), checkTextMaps(o, value), checkMarks(value), asHook)
}

// positionIn finds the flawed field in a document, which may be nil. If the
// document does not hold that value, something else put it there.
func (f flaw) positionIn(written *document.Node, otherwise text.Position) text.Position {
	field := written.Get(f.path[:len(f.path)-1]...).Field(f.path[len(f.path)-1])
	if field == nil || f.value != "" && field.Value.Text != f.value {
		return otherwise
	}
	return field.Position
}

func (f flaw) problemAt(at text.Position, o object.Object) fleet.Problem {
	return fleet.Problem{Position: at, Message: o.Ref().Quoted() + ": " + f.message, Warning: f.warning}
}

func (p *Part) add(o object.Object, flaws []flaw, place func(flaw) text.Position) {
	p.Objects = append(p.Objects, o)
	if flaws != nil && p.Flaws == nil {
		p.Flaws = map[object.Identity]fleet.Problems{}
	}
	for _, f := range flaws {
		p.Flaws[o.Identity()] = append(p.Flaws[o.Identity()], f.problemAt(place(f), o))
	}
}

// mapAt returns the mapping under a path of keys, or nil.
func mapAt(value map[string]any, path ...string) map[string]any {
	for _, key := range path {
		value, _ = value[key].(map[string]any)
	}
	return value
}

// textAt returns the string under a key, or "".
func textAt(value map[string]any, key string) string {
	text, _ := value[key].(string)
	return text
}
