package split

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

const app = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: NAME}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {version: first-NAME}}
---
{apiVersion: v1, kind: Service, metadata: {name: NAME}, spec: {selector: {app: NAME}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: NAME}, spec: {template: {spec: {serviceAccountName: NAME,
  containers: [{name: main, image: 'host.io/NAME:1', envFrom: [{configMapRef: {name: NAME}}, {configMapRef: {name: shared}}]}]}}}}
`

// shape is a way in which people write large kustomizations, with an edit that must build little again.
type shape struct {
	name     string
	files    repository
	from, to string
}

func shapes(apps int) []shape {
	each := func(text string) string {
		var all strings.Builder
		for i := range apps {
			all.WriteString(strings.ReplaceAll(text, "NAME", fmt.Sprintf("app-%d-x", i)))
		}
		return all.String()
	}
	// files adds the files whose names have NAME once for each app.
	files := func(written repository) repository {
		all := repository{}
		for name, text := range written {
			all[name] = text
			for i := 0; i < apps && strings.Contains(name, "NAME"); i++ {
				one := strings.NewReplacer("NAME", fmt.Sprintf("app-%d-x", i))
				all[one.Replace(name)] = one.Replace(text)
			}
		}
		maps.DeleteFunc(all, func(name, _ string) bool { return strings.Contains(name, "NAME") })
		return all
	}
	const top, generated = "/top/kustomization.yaml", "configMapGenerator: [{name: shared, literals: [region=north]}]\n"
	instances := func(setting string) repository {
		return files(repository{
			top: "resources:\n" + each("- ../NAME\n"), "/NAME/kustomization.yaml": "resources: [../base]\n" + setting + "\ncommonAnnotations: {version: first-NAME}",
			"/base/kustomization.yaml": generated + "resources: [app.yaml]", "/base/app.yaml": strings.ReplaceAll(app, "NAME", "web"),
		})
	}
	oneFile := func(settings string, more repository) repository {
		all := repository{top: "resources: [../base]\n" + settings, "/base/kustomization.yaml": "resources: [all.yaml]", "/base/all.yaml": each(app + "---\n")}
		maps.Copy(all, more)
		return all
	}
	const first, second = "first-app-3-x", "second"
	return []shape{
		{"files", files(repository{top: "namespace: apps\nresources:\n" + each("- NAME.yaml\n"), "/top/NAME.yaml": app}), first, second},
		{"one file, and a ConfigMap for all", oneFile("namePrefix: prod-\n"+generated, nil), first, second},
		{"a patch and an image for each", oneFile("patches: [{path: patches.yaml}]\nimages:\n"+each("- {name: host.io/NAME, newTag: first-NAME-tag}\n"), repository{
			"/top/patches.yaml": each("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: NAME}, spec: {replicas: 2}}\n"),
		}), first + "-tag", second},
		{"a component with a replacement", oneFile("components: [../common]", repository{"/common/kustomization.yaml": "kind: Component\n" + generated +
			"replacements: [{source: {name: shared, fieldPath: data.region}, targets: [{select: {kind: Service}, fieldPaths: [spec.selector.region], options: {create: true}}]}]",
		}), first, second},
		{"one base in many namespaces", instances("namespace: NAME"), first, second},
		{"one base with many prefixes", instances("namePrefix: NAME-"), first, second},
	}
}

func (s shape) edited() repository {
	edited := repository{}
	for name, text := range s.files {
		edited[name] = strings.ReplaceAll(text, s.from, s.to)
	}
	return edited
}

func TestUsualShapesGain(t *testing.T) {
	for _, s := range shapes(24) {
		t.Run(s.name, func(t *testing.T) {
			first := compare(s.files.fs(t), "/top", usualGroupSize, nil)
			if first.diff != "" || first.failed || first.Whole != "" || first.Largest > usualGroupSize+8 {
				t.Errorf("%d runs of at most %d objects. %s\n%s", first.Runs, first.Largest, first.Whole, first.diff)
			}
			next := compare(s.edited().fs(t), "/top", usualGroupSize, first.memo)
			if next.diff != "" || next.Runs != 1 || next.Largest > 5 {
				t.Errorf("an edit took %d runs of at most %d objects\n%s", next.Runs, next.Largest, next.diff)
			}
		})
	}
}

// BenchmarkShapes builds 1,000 objects or so, and ten times that, from nothing and after an edit.
func BenchmarkShapes(b *testing.B) {
	for _, apps := range []int{250, 2500} {
		for _, s := range shapes(apps) {
			b.Run(fmt.Sprint(4*apps, "/", s.name), func(b *testing.B) {
				var saved []byte
				for i, files := range []repository{s.files, s.edited()} {
					fs, memo, began := files.fs(b), NewMemo(saved), processorTime()
					if _, err := Read(fs, "/top").Build(memo, encode); err != nil {
						b.Fatal(err)
					}
					saved = memo.Save()
					b.ReportMetric((processorTime() - began).Seconds(), []string{"first-CPU-s", "edit-CPU-s"}[i])
				}
			})
		}
	}
}
