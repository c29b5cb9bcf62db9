package apply

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/must"
)

type nothingShared struct{ Rules }

func (nothingShared) SharedFields(schema.GroupKind) SharedFields { return SharedFields{} }

func TestInspectFindsDriftWithoutADryRun(t *testing.T) {
	const port = `'k:{"port":80,"protocol":"TCP"}'`
	for name, test := range map[string]struct {
		// Each is a spec, or the fields of one that Exclave, a hand and a controller own.
		stated, live, own, hand, controller string
		want                                string
	}{
		"a changed value":           {stated: "a: 1, b: 1", live: "a: 2, b: 1", own: "f:b: {}", hand: "f:a: {}", want: "spec.a 2 1"},
		"the only value":            {stated: "m: {a: 1}", live: "m: {a: 2}", own: "f:m: {}", controller: "f:m: {f:a: {}}", want: "spec.m.a 2 1"},
		"a removed value":           {stated: "m: {a: 1}", live: "m: {}", own: "f:m: {}", want: "spec.m.a  1"},
		"added by hand":             {stated: "a: 1", live: "a: 1, b: 2", own: "f:a: {}", hand: "f:b: {}", want: "spec.b 2 "},
		"added by a controller":     {stated: "a: 1", live: "a: 1, b: 2", own: "f:a: {}", controller: "f:b: {}"},
		"a later text of Exclave's": {stated: "a: old", live: "a: secret, b: secret", own: "f:a: {}, f:b: {}"},
		"an edit that was undone":   {stated: "b: 1, limits: {cpu: 0.5}", live: "b: 1, limits: {cpu: 500m}", own: "f:b: {}", hand: "f:limits: {f:cpu: {}}"},
		"what the server drops":     {stated: "a: '', b: 1", live: "b: 1", own: "f:b: {}"},
		"an ignored field":          {stated: "ignored: 1, b: 1", live: "ignored: 2, b: 1", own: "f:b: {}", hand: "f:ignored: {}"},
		"an atomic list":            {stated: "l: [a], b: 1", live: "l: [a, b], b: 1", own: "f:b: {}", controller: "f:l: {}", want: `spec.l ["a","b"] ["a"]`},
		"an atomic map":             {stated: "m: {a: 1}, b: 1", live: "m: {a: 1, c: 2}, b: 1", own: "f:b: {}", controller: "f:m: {}", want: "spec.m.c 2 "},
		"an item with a default key": {
			stated: "l: [{port: 80, to: 1}]", live: "l: [{port: 80, protocol: TCP, to: 2}]",
			own: "f:l: {" + port + ": {.: {}, f:port: {}}}", hand: "f:l: {" + port + ": {f:to: {}}}", want: "spec.l[0].to 2 1",
		},
		"a removed item": {
			stated: "l: [{name: a}, {name: b}]", live: "l: [{name: a}]", own: `f:l: {'k:{"name":"a"}': {.: {}, f:name: {}}}`, want: `spec.l[name=b]  {"name":"b"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			thing := func(metadata, spec string) []byte {
				text, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: example.com/v1, kind: Thing, metadata: {name: a, %s}, spec: {%s}}", metadata, spec))
				must.Succeed(t, err)
				return text
			}
			var managers strings.Builder
			for manager, fields := range map[string]string{"exclave, operation: Apply": test.own, "kubectl-edit": test.hand, "operator": test.controller} {
				if fields != "" {
					fmt.Fprintf(&managers, "{manager: %s, fieldsV1: {f:spec: {%s}}},", manager, fields)
				}
			}
			var live unstructured.Unstructured
			must.Succeed(t, live.UnmarshalJSON(thing("managedFields: ["+managers.String()+"]", test.live)))
			entry := object.Entry{Object: object.Object{APIVersion: "example.com/v1", Kind: "Thing", Name: "a", JSON: thing("", test.stated)}, AppliedHash: 1}
			inspector := NewInspector(nothingShared{}, fleet.Drift{Ignore: []fleet.IgnoreRule{{Paths: []string{"/spec/ignored"}}}}, nil)
			var got []string
			for _, field := range inspector.Inspect(entry, kube.Resource{GroupVersionResource: entry.Ref().GVK().GroupVersion().WithResource("things")}, &live).Drift {
				got = append(got, fmt.Sprintf("%s %s %s", field.Path, field.From, field.To))
			}
			if got := strings.Join(got, "\n"); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
