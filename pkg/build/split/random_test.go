package split

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"
)

// repository holds contents by absolute path. The kustomization to build is in /top.
type repository map[string]string

// dice draws repositories from few names, so that objects often meet.
type dice struct {
	random *rand.Rand
	files  repository
	// bases can be listed again, and have what they hold.
	bases []drawn
	// bold is how many times in a hundred it writes what is likely to fail.
	bold int
}

// drawn is a kustomization, with some of the objects in it.
type drawn struct {
	dir     string
	objects []target
}

type target struct{ apiVersion, kind, name, namespace string }

func (t target) head() string {
	head := fmt.Sprintf("apiVersion: %s, kind: %s, metadata: {name: %s", t.apiVersion, t.kind, t.name)
	if t.namespace != "" {
		head += ", namespace: " + t.namespace
	}
	return head
}

func newDice(seed uint64) *dice {
	d := &dice{random: rand.New(rand.NewPCG(seed, 0)), files: repository{}}
	d.bold = []int{0, 0, 0, 2}[d.below(4)]
	d.kustomization("/top", 1+d.below(2), nil)
	return d
}

var (
	editable = regexp.MustCompile(`\b(a|b|c|d|one|two|front|2)\b`)
	swaps    = strings.NewReplacer("a", "b", "b", "c", "c", "d", "d", "a", "one", "two", "two", "one", "front", "back", "2", "3")
)

// edited returns the repository with one word changed, or one line gone.
func (d *dice) edited() repository {
	files := maps.Clone(d.files)
	for maps.Equal(files, d.files) {
		name := d.pick(slices.Sorted(maps.Keys(files))...)
		text, lines := files[name], strings.SplitAfter(files[name], "\n")
		if words := editable.FindAllStringIndex(text, -1); words != nil && d.percent(70) {
			at := words[d.below(len(words))]
			files[name] = text[:at[0]] + swaps.Replace(text[at[0]:at[1]]) + text[at[1]:]
		} else if gone := d.below(len(lines)); !strings.HasPrefix(lines[gone], "resources") {
			files[name] = strings.Join(slices.Delete(lines, gone, gone+1), "")
		}
	}
	return files
}

func (d *dice) below(n int) int { return d.random.IntN(n) }

func (d *dice) percent(chance int) bool { return d.below(100) < chance }

func (d *dice) pick(from ...string) string { return from[d.below(len(from))] }

func (d *dice) name() string { return d.pick("a", "a", "b", "b", "c", "d", "p-a", "a-s", "default") }

func (d *dice) namespace() string { return d.pick("", "", "", "one", "two", "default") }

func (d *dice) image() string { return d.pick("web", "db", "host.io/web", "other") }

func (d *dice) object() (target, string) {
	t := target{"v1", "", d.name(), d.namespace()}
	first, second, namespace, image := d.name(), d.name(), d.pick("one", "two", "default"), d.image()
	pod := fmt.Sprintf("{serviceAccountName: %s, containers: [{name: main, image: '%s:1', args: ['%s'], envFrom: [{configMapRef: {name: %s}}, {secretRef: {name: %[4]s}}]}], initContainers: null}",
		first, image, d.pick("x", "x", "$(V1)", "$$x"), second)
	subject := fmt.Sprintf("{kind: ServiceAccount, name: %s%s}", first, d.pick("", ", namespace: "+namespace, ", namespace: "+namespace))
	rest := ""
	switch d.below(16) {
	case 0, 1:
		t.kind, rest = "ConfigMap", fmt.Sprintf(", data: {key: %s, pair: %s.%s}", first, first, second)
	case 2:
		t.kind, rest = "Secret", ", stringData: {key: value}"
	case 3, 4:
		t.kind = "ServiceAccount"
	case 5:
		t.kind, rest = "Service", ", spec: {selector: {app: x}}"
	case 6, 7, 8:
		t.apiVersion, t.kind, rest = "apps/v1", d.pick("Deployment", "Deployment", "StatefulSet"), ", spec: {template: {spec: "+pod+"}}"
	case 9:
		t.apiVersion, t.kind, rest = "rbac.authorization.k8s.io/v1", d.pick("Role", "ClusterRole"), ", rules: [{resourceNames: ["+first+"]}]"
	case 10, 11, 12:
		t.apiVersion, t.kind = "rbac.authorization.k8s.io/v1", d.pick("RoleBinding", "ClusterRoleBinding")
		rest = fmt.Sprintf(", subjects: [%s], roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %s}", subject, second)
	case 13:
		t.apiVersion, t.kind = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
		rest = fmt.Sprintf(", webhooks: [{clientConfig: {service: {name: %s, namespace: %s}}}]", first, namespace)
	case 14:
		t.apiVersion, t.kind, rest = "example.com/v1", "Widget", fmt.Sprintf(", spec: {uses: %s, runs: '%s:1', count: 1}", first, image)
	default:
		t.kind, t.name = "Namespace", namespace
	}
	if strings.HasPrefix(t.kind, "Cluster") || t.kind == "Namespace" || t.kind == "ValidatingWebhookConfiguration" {
		t.namespace = ""
	}
	marks := d.pick("", "", "", "", "", "", "", ", labels: {tier: front}", ", labels: {tier: front}", ", annotations: {config.kubernetes.io/local-config: 'true'}",
		", annotations: {internal.config.kubernetes.io/helm-generated: 'true'}")
	return t, "{" + t.head() + marks + "}" + rest + "}"
}

// kustomization writes one. inherited is nil unless it is a component.
func (d *dice) kustomization(dir string, depth int, inherited []target) drawn {
	k := &draft{dice: d, drawn: drawn{dir: dir, objects: inherited}, lists: map[string][]string{}}
	if inherited != nil {
		k.text = "kind: Component\n"
	}
	k.resources(depth)
	k.generators()
	if depth > 0 && len(k.objects) > 0 && d.percent(25) {
		k.objects = d.kustomization(dir+"-component", 0, k.objects).objects
		k.list("components", "../%s-component", path.Base(dir))
	}
	k.settings()
	for range d.below(4) {
		k.change()
	}
	for _, name := range []string{
		"resources", "components", "configMapGenerator", "secretGenerator", "configurations", "transformers", "labels",
		"patches", "patchesStrategicMerge", "patchesJson6902", "replicas", "images", "replacements", "vars",
	} {
		if k.lists[name] != nil {
			k.text += name + ": [" + strings.Join(k.lists[name], ", ") + "]\n"
		}
	}
	d.files[dir+"/kustomization.yaml"] = k.text + "metadata: {name: any}\n"
	return k.drawn
}

// draft is a kustomization that is being drawn.
type draft struct {
	*dice
	drawn
	text  string
	lists map[string][]string
}

func (k *draft) list(name, format string, args ...any) {
	k.lists[name] = append(k.lists[name], fmt.Sprintf(format, args...))
}

func (k *draft) file(content string) string {
	name := fmt.Sprint(len(k.files), ".yaml")
	k.files[k.dir+"/"+name] = content
	return name
}

// isNew is mostly false of an object that would collide with another.
func (k *draft) isNew(t target) bool {
	for _, other := range k.objects {
		if other.kind == t.kind && (other.name == t.name || t.kind == "Namespace") {
			return k.percent(3 * k.bold)
		}
	}
	return true
}

func (k *draft) resources(depth int) {
	for i := range depth + k.below(depth+1) {
		var base drawn
		if len(k.bases) > 0 && k.percent(50) {
			base = k.bases[k.below(len(k.bases))]
		} else {
			base = k.kustomization(fmt.Sprint(k.dir, "-", i), k.below(depth), nil)
			k.bases = append(k.bases, base)
		}
		overlay := fmt.Sprint(k.dir, "-overlay-", i)
		unique := strings.ReplaceAll(overlay[1:], "overlay-", "")
		k.files[overlay+"/kustomization.yaml"] = fmt.Sprintf("resources: [..%s]\n%s\n", base.dir,
			k.pick("namePrefix: "+unique+"-", "namePrefix: "+unique+"-", "nameSuffix: -"+unique, "nameSuffix: -"+unique+"\nnamespace: "+k.pick("one", "two", unique)))
		k.list("resources", "..%s", overlay)
		k.objects = append(k.objects, base.objects...)
	}
	for range 1 + k.below(3) {
		var documents []string
		for range 1 + k.below(4) {
			if t, text := k.object(); k.isNew(t) {
				k.objects, documents = append(k.objects, t), append(documents, text)
			}
		}
		if len(documents) > 1 && k.percent(15) {
			documents = append(documents[2:], "{apiVersion: v1, kind: List, items: ["+documents[0]+", "+documents[1]+"]}")
		}
		k.list("resources", "%s", k.file(k.pick("", "---\n", "# note\n---\n")+strings.Join(documents, k.pick("\n---\n", "\n--- # note\n", "\n---\n---\n"))+k.pick("", "\n", "\n---\n")))
	}
}

// existing returns an object that is there, and mostly one that no other could be taken for.
func (k *draft) existing(kinds string) (target, bool) {
	if k.percent(k.bold) {
		t, _ := k.object()
		return t, true
	}
	for range 8 {
		if len(k.objects) == 0 {
			break
		}
		t, namesakes := k.objects[k.below(len(k.objects))], 0
		for _, other := range k.objects {
			if other.kind == t.kind && other.name == t.name {
				namesakes++
			}
		}
		if (kinds == "" || strings.Contains(kinds, t.kind+" ")) && (namesakes == 1 || k.percent(3*k.bold)) {
			return t, true
		}
	}
	return target{}, false
}

func (k *draft) generators() {
	for range k.below(3) {
		t, behavior := target{"v1", k.pick("ConfigMap", "ConfigMap", "Secret"), k.name(), k.namespace()}, ""
		if merged, found := k.existing("ConfigMap Secret "); found && k.percent(40) {
			t, behavior = merged, k.pick("merge", "replace")
		} else if k.isNew(t) {
			k.objects = append(k.objects, t)
		} else {
			continue
		}
		list := map[bool]string{true: "secretGenerator", false: "configMapGenerator"}[t.kind == "Secret"]
		k.list(list, "{name: %s, namespace: '%s', behavior: '%s', literals: [key=%s], envs: [%s], options: {disableNameSuffixHash: %t}}",
			t.name, t.namespace, behavior, k.name(), k.file("pair="+k.name()+"."+k.name()), k.percent(20))
	}
}

func (k *draft) settings() {
	for _, setting := range []string{
		"namespace: " + k.pick("one", "two", "default"), "namePrefix: p-", "nameSuffix: -s", "commonLabels: {tier: " + k.name() + "}", "commonAnnotations: {note: " + k.name() + "}",
	} {
		if k.percent(20) {
			k.text += setting + "\n"
		}
	}
	if k.percent(20) {
		k.text += k.pick("sortOptions: {order: legacy}\n", "sortOptions: {order: fifo}\n", "sortOptions: {order: legacy, legacySortOptions: {orderFirst: [Widget]}}\n")
	}
	if k.percent(15) {
		k.list("configurations", "%s", k.file(k.pick(
			"nameReference: [{kind: ConfigMap, fieldSpecs: [{kind: Widget, path: spec/uses}, {path: metadata/annotations/note}, {path: metadata/labels/tier}]}]",
			"images: [{kind: Widget, path: spec/runs}]", "replicas: [{kind: Widget, path: spec/count}]", "namespace: [{kind: Widget, path: spec/uses}]",
			"commonAnnotations: [{kind: Widget, path: metadata/annotations, create: true}]", "commonLabels: [{group: apps, path: metadata/labels, create: true}]")))
	}
	if k.percent(5) {
		k.list("transformers", "%s", k.file("{apiVersion: builtin, kind: LabelTransformer, metadata: {name: t}, labels: {tier: "+k.name()+"}, fieldSpecs: [{path: metadata/labels, create: true}]}"))
	}
}

func (k *draft) selector(kind string) string {
	return "{kind: " + kind + k.pick("", "", ", name: "+k.name(), ", name: '.*a'", ", labelSelector: tier=front", ", namespace: one") + "}"
}

// change adds something that finds objects, and changes them.
func (k *draft) change() {
	const account = "spec.template.spec.serviceAccountName"
	merge := func(t target) string {
		return "{" + t.head() + k.pick("}, spec: {template: {spec: {serviceAccountName: "+k.name()+"}}}}", ", labels: {tier: front}}}",
			"}, spec: {template: {spec: {containers: [{name: main, image: "+k.image()+"}]}}}}", "}, $patch: delete}")
	}
	operations := k.pick(
		"[{op: replace, path: /spec/template/spec/serviceAccountName, value: "+k.name()+"}]",
		"[{op: copy, from: /metadata/name, path: /spec/template/spec/serviceAccountName}]",
		"[{op: replace, path: /spec/template/spec/containers/0/image, value: "+k.image()+"}]")
	switch k.below(12) {
	case 0, 1:
		first, found := k.existing("")
		second, too := k.existing("")
		if !found {
			return
		}
		text := merge(first)
		if too && second != first {
			text += "\n---\n" + merge(second)
		}
		if k.percent(50) {
			k.list("patchesStrategicMerge", "%s", k.file(text))
		} else {
			k.list("patches", "%s", k.pick("{path: "+k.file(text)+"}", fmt.Sprintf("{patch: %q}", text)))
		}
	case 2:
		kind := k.pick("Deployment", "ServiceAccount", "ConfigMap")
		k.list("patches", "{path: %s, target: %s}", k.file(merge(target{"v1", kind, "any", ""})), k.selector(kind))
	case 3:
		k.list("patches", "{path: %s, target: %s}", k.file("# note\n"+operations), k.selector("Deployment"))
	case 4:
		k.list("patchesJson6902", "{path: %s, target: {kind: Deployment, name: %s}}", k.file("# note\n"+operations), k.name())
	case 5:
		field := map[bool]string{true: "metadata/name", false: "extra"}[k.percent(10)]
		k.list("patches", "{path: %s, target: %s}", k.file("- {op: add, path: /"+field+", value: "+k.name()+"}"), k.selector(k.pick("ServiceAccount", "Service", "ConfigMap")))
	case 6:
		if t, found := k.existing("Deployment StatefulSet "); found {
			k.list("replicas", "{name: %s, count: %d}", t.name, k.below(3))
		}
	case 7, 8:
		for range 1 + k.below(3) {
			k.list("images", "{name: '%s', %s}", k.pick(k.image(), k.image(), "w.b", "d.*"), k.pick("newTag: '2'", "newName: "+k.image(), "digest: 'sha256:12'"))
		}
	case 9, 10:
		t, found := k.existing("ConfigMap ")
		if !found {
			return
		}
		replacement := fmt.Sprintf("{source: {kind: %s, name: %s, %s}, targets: [{select: %s, fieldPaths: [%s]%s}]}", t.kind, t.name,
			k.pick("fieldPath: metadata.name", "fieldPath: data.key", "fieldPath: data.pair, options: {delimiter: ., index: 1}"), k.selector("Deployment"),
			k.pick(account, account, "spec.template.spec.containers.0.image"), k.pick("", "", ", options: {delimiter: '-', index: 1}", ", options: {delimiter: '-', index: -1}"))
		k.list("replacements", "%s", k.pick(replacement, "{path: "+k.file(replacement)+"}"))
	default:
		if t, found := k.existing("Deployment ConfigMap "); found && k.dir == "/top" && k.lists["vars"] == nil {
			k.list("vars", "{name: V1, objref: {apiVersion: %s, kind: %s, name: %s}, fieldref: {fieldPath: %s}}", t.apiVersion, t.kind, t.name,
				map[bool]string{true: account, false: "metadata.name"}[t.kind == "Deployment"])
		}
	}
}
