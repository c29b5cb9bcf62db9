package child

import (
	"fmt"
	"strings"
	"testing"
)

func TestKinds(t *testing.T) {
	for _, test := range []struct{ apiVersion, kind, want string }{
		{"v1", "ConfigMap", ""},
		{"example.com/v1", "configmap", ""},
		{"v1", "CONFIGMAP", `wrong letter case; write "ConfigMap"`},
		{"rbac.authorization.k8s.io/v1", "Rolebinding", `wrong letter case; write "RoleBinding"`},
		{"v1", "ConfigMap.", "is not the name of a kind"},
		{"v1", "ＣｏｎｆｉｇＭａｐ", "is not the name of a kind"},
		{"v1", "{a: b}", "must be a string"},
	} {
		part := parseManifests("a.yaml", fmt.Appendf(nil, "apiVersion: %s\nkind: %s\nmetadata: {name: a}\n", test.apiVersion, test.kind))
		objects, problems := part.Objects, part.Problems
		switch {
		case test.want == "" && len(objects) == 1 && len(problems) == 0:
		case test.want != "" && len(problems) == 1 && problems[0].Line == 2 && strings.Contains(problems[0].Message, test.want):
		default:
			t.Errorf("%s %s: got %d objects and %v, want %q", test.apiVersion, test.kind, len(objects), problems, test.want)
		}
	}
}
