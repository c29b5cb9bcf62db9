package split

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func v1(kind, metadata string) string {
	return "---\n{apiVersion: v1, kind: " + kind + ", metadata: {" + metadata + "}}\n"
}

func deployment(name, pod string) string {
	return "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: " + name + "}, spec: {template: {spec: {" + pod + "}}}}\n"
}

func binding(kind, subject string) string {
	return "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: " + kind + ", metadata: {name: binding}, subjects: [{kind: ServiceAccount, " + subject + "}]}\n"
}

// folders takes each folder's kustomization and resources, and gives those a file.
func folders(specs ...[3]string) repository {
	files := repository{}
	for _, spec := range specs {
		dir, kustomization, resources := "/"+spec[0], spec[1], spec[2]
		files[dir+"/kustomization.yaml"], files[dir+"/all.yaml"] = kustomization, resources
		if !strings.Contains(kustomization, "resources:") {
			files[dir+"/kustomization.yaml"] += "\nresources: [all.yaml]"
		}
	}
	return files
}

func top(kustomization, resources string) repository {
	return folders([3]string{"top", kustomization, resources})
}

func (r repository) with(name, content string) repository {
	r = maps.Clone(r)
	r[name] = content
	return r
}

// rule is a small repository that comes out wrong without one rule. If it has an edit, that is built with the first's memo.
type rule struct {
	files    repository
	from, to string
	fails    bool
}

func rules() map[string]rule {
	const setAccount = "targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.serviceAccountName]"
	account, user := v1("ServiceAccount", "name: robot"), deployment("web", "serviceAccountName: robot")
	other, source := deployment("web", "serviceAccountName: other"), "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {whole: robot, pair: x.robot, end: two}}\n"
	deletion := "patches: [{patch: '{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}, $patch: delete}'}]"
	return map[string]rule{
		"a reference follows a prefix": {files: top("namePrefix: p-", account+user), from: "{name: robot}", to: "{name: gone}"},
		"a reference follows a hash": {
			files: top("configMapGenerator: [{name: settings, literals: [a=first]}]", deployment("web", "volumes: [{configMap: {name: settings}}]")), from: "first", to: "second",
		},
		"a reference is followed twice": {files: top("namePrefix: p-", v1("ConfigMap", "name: a")+v1("Secret", "name: p-a")+
			"---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: role}, rules: [{resourceNames: [a]}]}")},
		"a patch adds a reference": {files: top("namePrefix: p-\npatches: [{target: {kind: Deployment}, patch: '[{\"op\": \"add\", \"path\": \"/spec/template/spec/serviceAccountName\", \"value\": \"robot\"}]'}]", account+other)},
		"a JSON patch makes a referral": {files: top("patches: [{target: {name: robot}, patch: '[{\"op\": \"add\", \"path\": \"/a\", \"value\": 1}]'}]",
			v1("ServiceAccount", "name: robot, namespace: one")+binding("ClusterRoleBinding", "name: robot"))},
		"a binding sees its subject's namespace": {files: folders([3]string{"top", "resources: [../a, all.yaml]", binding("RoleBinding", "name: robot, namespace: one")},
			[3]string{"a", "namePrefix: p-", v1("ServiceAccount", "name: robot, namespace: one")})},
		"an unrelated object started in the subject's namespace": {files: folders(
			[3]string{"top", "resources: [../a, all.yaml]", binding("ClusterRoleBinding", "name: robot, namespace: one") + v1("Secret", "name: unrelated, namespace: one")},
			[3]string{"a", "namePrefix: p-\nnamespace: one", account})},
		"the referral with the same prefix is deleted": {files: folders([3]string{"top", "resources: [../a, ../b]\n" + strings.Replace(deletion, "robot", "a-robot", 1)},
			[3]string{"a", "namePrefix: a-", account + user}, [3]string{"b", "namePrefix: b-", account})},
		"referrals have more prefixes, or fewer": {files: folders([3]string{"top", "resources: [../a, ../b, ../c]"},
			[3]string{"a", "namePrefix: a-\nresources: [../d, all.yaml]", user}, [3]string{"b", "namePrefix: b-\nresources: [../e, all.yaml]", account},
			[3]string{"c", "namePrefix: c-", account + user}, [3]string{"d", "namePrefix: d-", account}, [3]string{"e", "namePrefix: e-", user})},
		"two referrals have prefixes that fit": {fails: true, files: folders([3]string{"top", "resources: [../a, all.yaml]\nnamePrefix: top-", account},
			[3]string{"a", "resources: [../b, all.yaml]\nnamePrefix: a-", user}, [3]string{"b", "namePrefix: b-", account})},
		"a replacement copies a reference": {
			files: folders([3]string{"top", "resources: [../a]\nnamePrefix: p-"}, [3]string{"a", "replacements: [{source: {name: source, fieldPath: data.whole}, " + setAccount + "}]}]", account + other + source}),
			from:  "whole: robot", to: "whole: else",
		},
		"a replacement copies a value": {
			files: top("replacements: [{source: {name: source, fieldPath: data.whole}, "+setAccount+"}]}]", other+source), from: "whole: robot", to: "whole: else",
		},
		"an inline patch has two documents": {
			files: top(fmt.Sprintf("patches: [{patch: %q}]", v1("Pod", "name: a, labels: {a: x}")+v1("Pod", "name: b, labels: {b: x}")), v1("Pod", "name: a, uid: first")+v1("Pod", "name: b")),
			from:  "first", to: "second",
		},
		"a replacement cuts a reference out": {files: top("namePrefix: p-\nreplacements: [{source: {name: source, fieldPath: data.pair, options: {delimiter: ., index: 1}}, "+setAccount+"}]}]",
			account+other+strings.Replace(source, "whole: robot, ", "", 1))},
		"a replacement puts a reference together": {files: top("namePrefix: p-\nreplacements: [{source: {name: source, fieldPath: data.end}, "+setAccount+", options: {delimiter: _, index: 1}}]}]",
			v1("ServiceAccount", "name: other_two")+other+source)},
		"a var is a followed reference": {files: top("namePrefix: p-\nvars: [{name: V, objref: {apiVersion: apps/v1, kind: Deployment, name: web}, fieldref: {fieldPath: spec.template.spec.serviceAccountName}}]",
			account+user+deployment("db", "containers: [{args: [$(V)]}]")), from: "{name: robot}", to: "{name: gone}"},
		"images follow each other": {files: top("images: [{name: a, newName: b}, {name: b, newTag: first}]", deployment("web", "containers: [{image: a}]")+deployment("db", "containers: null")), from: "first", to: "second"},
		"a base's configuration serves its sibling": {files: folders([3]string{"top", "resources: [../a, ../b]\nnamePrefix: p-"},
			[3]string{"a", "configurations: [fields.yaml]", account}, [3]string{"b", "", v1("Secret", "name: key") + v1("Widget", "name: w, labels: {uses: key}")},
		).with("/a/fields.yaml", "nameReference: [{kind: Secret, fieldSpecs: [{path: metadata/labels/uses}]}]"), from: "labels/uses", to: "labels/else"},
		"a configuration hides a default unless that came first": {files: folders([3]string{"top", "resources: [../a, ../b]\ncommonAnnotations: {a: b}"},
			[3]string{"a", "", account}, [3]string{"b", "configurations: [fields.yaml]", v1("Secret", "name: key")},
		).with("/b/fields.yaml", "commonAnnotations: [{kind: Widget, path: metadata/annotations, create: true}]")},
		"an object is deleted and listed again": {files: folders([3]string{"top", "resources: [../a, all.yaml]", account + user}, [3]string{"a", deletion, account})},
		"a reference is an alias":               {files: top("namePrefix: p-", v1("ServiceAccount", "<<: {name: robot}")+deployment("web", "a: &a robot, serviceAccountName: *a"))},
		"a List among documents":                {files: top("", account+"---\n{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {since: 2020-01-01}}]}")},
		"a chart's object keeps its namespace": {files: top("namespace: two\nnamePrefix: p-", binding("ClusterRoleBinding", "name: robot, namespace: default")+v1("ServiceAccount", strings.ReplaceAll(
			"name: robot, namespace: one, annotations: {@helm-generated: 'true', @previousKinds: ServiceAccount, @previousNames: robot, @previousNamespaces: default}", "@", "internal.config.kubernetes.io/")))},

		"a duplicate":                          {files: top("", account+user+account), fails: true},
		"a duplicate in one namespace":         {files: top("namespace: one", account+v1("ServiceAccount", "name: robot, namespace: two")), fails: true},
		"a patch finds nothing":                {files: top(deletion, user), fails: true},
		"a generator finds nothing":            {files: top("configMapGenerator: [{name: a, behavior: merge}]", user), fails: true},
		"a patch finds two":                    {files: folders([3]string{"top", "resources: [../a, all.yaml]\n" + deletion, account}, [3]string{"a", "namePrefix: a-", account}), fails: true},
		"replicas finds nothing after an edit": {files: top("replicas: [{name: web, count: 2}]", v1("Service", "name: web")+user), from: "Deployment, metadata: {name: web", to: "Deployment, metadata: {name: db"},
		"an empty component is a resource":     {files: folders([3]string{"top", "resources: [all.yaml, ../a]", account}, [3]string{"a", "kind: Component\nnamespace: a"}), fails: true},
	}
}

func TestEachRule(t *testing.T) {
	quiet(t)
	for name, r := range rules() {
		t.Run(name, func(t *testing.T) {
			first := compare(r.files.fs(t), "/top", 0, nil)
			if first.diff != "" || first.Whole != "" || first.failed != r.fails {
				t.Fatalf("failed: %t. %s -whole +split:\n%s", first.failed, first.Whole, first.diff)
			}
			if r.from == "" {
				return
			}
			if next := compare(shape{files: r.files, from: r.from, to: r.to}.edited().fs(t), "/top", 0, first.memo); next.diff != "" || next.Runs == 0 {
				t.Errorf("%d runs after the edit; -whole +split:\n%s", next.Runs, next.diff)
			}
		})
	}
}

func TestWhatHasNoRuleIsBuiltWhole(t *testing.T) {
	quiet(t)
	const patch = "patches: [{target: {name: robot}, patch: "
	for kustomization, want := range map[string]string{
		"buildMetadata: [originAnnotations]":                                           "buildMetadata",
		patch + "'- {op: add, path: /metadata/name, value: b}'}]":                      "may change",
		patch + "'{kind: A, metadata: {name: b}}', options: {allowNameChange: true}}]": "may change",
		patch + "'{kind: A, metadata: {name: b, annotations: null}}'}]":                "former names",
		"replacements: [{sourceValue: b, targets: [{select: {name: robot}}]}]":         "may change",
		"labels: [{pairs: {name: b}, fields: [{path: metadata}]}]":                     "may change",
		"commonAnnotations: {internal.config.kubernetes.io/prefixes: a}":               "internal",
		"namePrefix: 'a b'": "plain text",
		"configMapGenerator: [{name: robot}, {name: robot-bcdfghkmt2}]":                                                                         "generated",
		"transformers: ['{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: a}, prefix: a, fieldSpecs: [{path: metadata/name}]}']": "transformer",
	} {
		if c := compare(top(kustomization, v1("ServiceAccount", "name: robot")).fs(t), "/top", 0, nil); c.diff != "" || c.failed || !strings.Contains(string(c.Whole), want) {
			t.Errorf("%s: failed: %t; built whole because %q\n%s", kustomization, c.failed, c.Whole, c.diff)
		}
	}
}
