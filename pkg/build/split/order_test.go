package split

import (
	"fmt"
	"strings"
	"testing"
)

func listOf(document string) string {
	return "---\n{apiVersion: v1, kind: List, items: [" + strings.TrimPrefix(document, "---\n") + "]}\n"
}

// In each of these, two commits have the same documents, and only their places differ.
func TestWhereADocumentStandsCounts(t *testing.T) {
	quiet(t)
	a, b := v1("Pod", "name: a"), v1("Pod", "name: b")
	first, second := listOf(v1("Pod", "name: a, labels: {by: first}")), v1("Pod", "name: a, labels: {by: second}")
	patched := top("patchesStrategicMerge: [one.yaml, two.yaml]", a).with("/top/one.yaml", "# nothing\n"+first).with("/top/two.yaml", "# nothing\n"+second)
	const chain = `replacements:
- {source: {name: a, fieldPath: metadata.uid}, targets: [{select: {kind: Pod}, fieldPaths: [metadata.uid], options: {delimiter: ., index: 9}}]}
- {source: {name: b, fieldPath: metadata.uid}, targets: [{select: {kind: Secret}, fieldPaths: [metadata.uid]}]}`
	source, target, last := v1("Pod", "name: a, uid: a"), v1("Pod", "name: b, uid: b"), v1("Secret", "name: c, uid: c")
	for name, commits := range map[string][2]repository{
		"a List's only item comes last":        {top("sortOptions: {order: fifo}", b+listOf(a)), top("sortOptions: {order: fifo}", listOf(a)+b)},
		"a List of patches is applied last":    {patched, top("patchesStrategicMerge: [one.yaml]", a).with("/top/one.yaml", "# nothing\n"+first+second)},
		"a replacement changes its own source": {top(chain, "\n"+source+target+last), top(chain, "\n"+target+source+last)},
	} {
		var memo []byte
		for i, files := range commits {
			c := compare(files.fs(t), "/top", 0, memo)
			if memo = c.memo; c.diff != "" || c.failed {
				t.Errorf("%s, commit %d: failed: %t; -whole +split:\n%s", name, i, c.failed, c.diff)
			}
		}
	}
}

// Each binding could mean the accounts of all tenants, and its neighbours mean other accounts.
func TestGroupsThatOverlapMuchAreBuiltAsOne(t *testing.T) {
	var accounts, bindings string
	for i := range 50 {
		for _, name := range []string{"a", "b", "c"} {
			accounts += v1("ServiceAccount", fmt.Sprintf("name: %s, namespace: t%d", name, i))
			bindings += strings.Replace(binding("ClusterRoleBinding", fmt.Sprintf("name: %s, namespace: t%d", name, i)), "name: binding", fmt.Sprintf("name: %s%d", name, i), 1)
		}
	}
	p, err := Read(top("namePrefix: p-", accounts+bindings).fs(t), "/top").plan(NewMemo(nil))
	if err != nil {
		t.Fatal(err)
	}
	built := 0
	for _, g := range p.groups(p.units) {
		built += g.size
	}
	if built > 2*len(p.units) {
		t.Errorf("kustomize is given %d objects to build %d", built, len(p.units))
	}
}
