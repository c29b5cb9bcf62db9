package marks

import (
	"fmt"
	"testing"
)

func TestMarks(t *testing.T) {
	for _, test := range []struct {
		key, value string
		want       Set
	}{
		{"exclave.dev/prune", "disabled", Set{Keep: true}},
		{"exclave.dev/prune", "enabled", Set{}},
		{"kustomize.toolkit.fluxcd.io/prune", "Disabled", Set{Keep: true}},
		{"helm.sh/resource-policy", "keep", Set{Keep: true}},
		{"argocd.argoproj.io/sync-options", "ServerSideApply=true, Delete=false", Set{Keep: true}},
		{"argocd.argoproj.io/sync-options", "Prune=false,Force=true,Replace=true", Set{Keep: true, Recreate: true}},
		{"argocd.argoproj.io/sync-options", "Prune=true", Set{}},
		{"exclave.dev/reconcile", "disabled", Set{Ignore: true}},
		{"kustomize.toolkit.fluxcd.io/reconcile", "disabled", Set{Ignore: true}},
		{"kustomize.toolkit.fluxcd.io/ssa", "ignore", Set{Ignore: true}},
		{"kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent", Set{CreateOnly: true}},
		{"kustomize.toolkit.fluxcd.io/ssa", "Merge", Set{}},
		{"exclave.dev/apply", "IfNotPresent", Set{CreateOnly: true}},
		{"exclave.dev/recreate", "enabled", Set{Recreate: true}},
		{"kustomize.toolkit.fluxcd.io/force", "enabled", Set{Recreate: true}},
		{"example.com/prune", "disabled", Set{}},
	} {
		pair := map[string]string{test.key: test.value}
		for _, got := range []Set{
			Of(pair, nil), Of(nil, pair),
			OfJSON(fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, test.key, test.value)),
			OfJSON(fmt.Appendf(nil, `{"metadata":{"annotations":{"a":"b",%q:%q}}}`, test.key, test.value)),
		} {
			if got != test.want {
				t.Errorf("%s: %s gives %+v, want %+v", test.key, test.value, got, test.want)
			}
		}
	}
}
