package document

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/text"
)

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"a: no\nb: 0644\nc: 1.10\nd: 2024-01-01\ne: ~\nf: True\ng: '1'\n1: x": `[{"1":"x","a":"no","b":420,"c":1.1,"d":"2024-01-01","e":null,"f":true,"g":"1"}]`,
		"a: &x {b: 1, c: 2}\nd: {c: 3, <<: *x}":                               `[{"a":{"b":1,"c":2},"d":{"b":1,"c":3}}]`,
		"a: |\n  ---\n  b\n--- # next\nc: 1\n---\n---x: 1":                    `[{"a":"---\nb\n"},{"c":1},{"---x":1}]`,
		"kind: RoleList\nitems: [{a: 1}, {kind: List, items: [{b: 2}]}]":      `[{"a":1},{"b":2}]`,
		"kind: AllowList\nspec: {}":                                           `[{"kind":"AllowList","spec":{}}]`,
		`{"a": "\/ \\/ \ud83d\ude00"}`:                                        `[{"a":"/ \\/ 😀"}]`,
		"# nothing\n---\n":                                                    `null`,
	} {
		documents, problems := Read("a.yaml", []byte(text))
		var values []any
		for _, d := range documents {
			values = append(values, d.Value())
		}
		if got, _ := json.Marshal(values); string(got) != want || problems != nil {
			t.Errorf("%q gives %s and %v, want %s", text, got, problems, want)
		}
	}
}

func TestOneBadDocumentHidesNoOther(t *testing.T) {
	documents, problems := Read("a.yaml", []byte("a: 1\n---\nb:\n  c: 1\n  d: 2\n e: 3\nf: 4\n---\ng:\n  h: here\n"))
	if len(problems) != 1 || problems[0].Position != (text.Position{File: "a.yaml", Line: 6, Column: 2}) {
		t.Errorf("problems = %+v", problems)
	}
	if len(documents) != 2 || documents[1].Get("g", "h").Position != (text.Position{File: "a.yaml", Line: 10, Column: 6}) {
		t.Errorf("documents = %+v", documents)
	}
}

func TestProblemsRepeatNoValue(t *testing.T) {
	for _, value := range []string{"*hunter2", "!hunter2 x", "@hunter2", `"hunter2`, "!!int hunter2", "hunter2: x", "{hunter2"} {
		_, problems := Read("a.yaml", []byte("password: "+value+"\n"))
		if len(problems) != 1 || strings.Contains(problems[0].Message, "hunter2") {
			t.Errorf("%s: %+v", value, problems)
		}
	}
}

func TestPastedTextIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\na: 1\n":             "code fence",
		"// note\n{\n  \"a\": 1\n}\n": "// starts no comment",
	} {
		if _, problems := ReadAsKubectl("a.yaml", []byte(text)); len(problems) != 1 || problems[0].Line != 1 || !strings.Contains(problems[0].Message, want) {
			t.Errorf("%q: %+v", text, problems)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("a: &x {b: [1, 2.0, no]}\nc: {<<: *x}\n---\nkind: List\nitems: [{}]\n"))
	f.Add([]byte("\xff\xfea\x00:\x00 \x00[\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		documents, problems := Read("a.yaml", data)
		for _, d := range documents {
			if _, err := json.Marshal(d.Value()); err != nil {
				t.Error(err)
			}
		}
		for _, p := range problems {
			if p.Line < 1 || p.Column < 1 || strings.Contains(p.Message, "\n") {
				t.Errorf("not one placed line: %#v", p)
			}
		}
	})
}
