package shape_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/parser"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/fleet/reference"
	"github.com/exclave-dev/exclave/pkg/fleet/shape"
)

func TestBoundsAgreeWithCUE(t *testing.T) {
	values := []string{"-129", "-1", "0", "0.5", "1", "2", "255", "256", "1024", "3600", `""`, `"a"`, `"m"`, `"z"`, "true", "false"}
	for _, c := range []struct{ constraint, words, jsonSchema string }{
		{">0", "a number that is greater than 0", `"type":"number","exclusiveMinimum":0`},
		{"int & <2", "a whole number that is less than 2", `"type":"integer","exclusiveMaximum":2`},
		{">=-1 & <=0.5", "a number from -1 to 0.5", `"minimum":-1,"maximum":0.5`},
		{">0 & int & (<=1Ki & >1)", "a whole number that is greater than 0 and at most 1024 and greater than 1", `"allOf":[{"exclusiveMinimum":1}]`},
		{"int & !=0 & <(60*60)", "a whole number that is not 0 and less than 3600", `{"not":{"const":0}}`},
		{"uint8 & number", "a whole number from 0 to 255", `"minimum":0,"maximum":255`},
		{"int8", "a whole number from -128 to 127", `"minimum":-128`},
		{"#Positive & <2", "a number that is greater than 0 and less than 2", `"exclusiveMinimum":0,"exclusiveMaximum":2`},
		{"int & ==1", "a whole number that is equal to 1", `"const":1`},
		{`string & !=""`, `a string that is not ""`, `{"not":{"const":""}}`},
		{`>"a" & <="m"`, `a string that is greater than "a" and at most "m"`, `"type":"string"`},
		{`=~"[a-m]" & !~"m"`, "a string", `{"not":{"pattern":"m"}}`},
		{"bool & !=null", "true or false", `"type":"boolean"`},
		{"string & !=null", "a string", `"type":"string"`},
		{"*1 | (int & >0)", "a whole number that is greater than 0", `"default":1`},
	} {
		t.Run(c.constraint, func(t *testing.T) {
			const positive = "#Positive: >0\n"
			file, err := parser.ParseFile("test.cue", positive+`thing: #Thing, #Thing: {apiVersion: "v1", value?: `+c.constraint+"}")
			if err != nil {
				t.Fatal(err)
			}
			schema := shape.ReadFiles([]*ast.File{file})
			kind := schema.Kind("Thing")
			if got := kind.Shape.Field("value").Shape.Words(); got != c.words {
				t.Errorf("it is described as %q, want %q", got, c.words)
			}
			for _, value := range values {
				nodes, _ := document.Read("thing.yaml", []byte("value: "+value))
				problems := kind.Check(nodes[0], nil).Problems
				verdict := cuecontext.New().CompileString(positive + "value: (" + c.constraint + ") & " + value).Validate()
				if (problems == nil) != (verdict == nil) {
					t.Errorf("%s: the problems are %v, and CUE says %v", value, problems, verdict)
				}
			}
			indented, err := reference.JSONSchema(schema)
			var compact bytes.Buffer
			if err != nil || json.Compact(&compact, indented) != nil || !strings.Contains(compact.String(), c.jsonSchema) {
				t.Errorf("want %s in %s (%v)", c.jsonSchema, &compact, err)
			}
		})
	}
}
