package child

import (
	"encoding/json"
	"slices"
	"strconv"
	"testing"
	"unicode/utf8"

	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/fuzz"
	"github.com/exclave-dev/exclave/test/must"
)

// Whatever a dotenv file gives can be written in double quotes, and then gives the same.
func FuzzDotenv(f *testing.F) {
	tree, err := files.Open(f.TempDir())
	must.Succeed(f, err)
	read := func(data []byte) *variablesReader {
		r := &variablesReader{from: files.NewRecorder(tree), values: map[string]Value{}}
		r.readDotenv("a.env", data)
		return r
	}
	fuzz.Seed(f, "# a\nA=1\nexport B = \"two\\nlines\" # b\r\nC='it \"is\"'\nD=#fff\nE=a#b c # d\nF=\n")
	f.Fuzz(func(t *testing.T, data []byte) {
		for name, value := range read(data).values {
			if again := read([]byte(name + "=" + strconv.Quote(value.Text))); again.values[name] != value {
				t.Errorf("%s was %q, and then %q: %v", name, value.Text, again.values[name].Text, again.problems)
			}
		}
	})
}

// No text, as a template or as a value, reaches past its own field, and a value in a field of text stays as it is.
func FuzzSubstitute(f *testing.F) {
	fuzz.Seed(f, "${A}", "${B:=a, b}-$${A}", "${A:1:2}${A//a/b}${A%%*}${#A}${A^^}", `{a: [1, "2"], b: *c}`, "'0x1f'", "1e3\nkind: Secret")
	f.Fuzz(func(t *testing.T, data []byte) {
		if !utf8.Valid(data) {
			return
		}
		type spec struct {
			Template, Value json.RawMessage
			Text, Other     string
		}
		quoted, _ := json.Marshal(string(data))
		template := object.Object{APIVersion: "example.com/v1", Kind: "Thing", Name: "a", JSON: slices.Concat(
			[]byte(`{"apiVersion":"example.com/v1","kind":"Thing","metadata":{"name":"a"},"spec":{"value":"${A}","text":"is ${A}","other":"same","template":`), quoted, []byte("}}"))}
		answer := substitute(&Substitution{FleetName: "f", Objects: []object.Object{template}, Places: []map[string]Place{nil}, Values: map[string]Value{"A": {Text: string(data)}}})
		if answer.Problems.HasErrors() {
			return
		}
		var filled struct {
			Kind string
			Spec spec
		}
		must.Succeed(t, json.Unmarshal(answer.Filled[0].JSON, &filled))
		if filled.Kind != "Thing" || filled.Spec.Other != "same" || filled.Spec.Text != "is "+string(data) {
			t.Errorf("%q gave %s", data, answer.Filled[0].JSON)
		}
	})
}
