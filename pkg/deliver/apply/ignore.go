package apply

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// pointer is a JSON pointer, split and unescaped.
type pointer []string

func parsePointer(text string) pointer {
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	p := pointer(strings.Split(text, "/")[1:])
	for i := range p {
		p[i] = unescape.Replace(p[i])
	}
	return p
}

func (p pointer) get(value any) (any, bool) {
	for _, key := range p {
		found := false
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[key]
		case []any:
			if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(parent) {
				value, found = parent[i], true
			}
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

// set replaces a value whose parent exists.
func (p pointer) set(root map[string]any, value any) {
	last := p[len(p)-1]
	switch parent, _ := p[:len(p)-1].get(root); parent := parent.(type) {
	case map[string]any:
		parent[last] = value
	case []any:
		if i, err := strconv.Atoi(last); err == nil && i >= 0 && i < len(parent) {
			parent[i] = value
		}
	}
}

// remove blanks a list's item, so that the other pointers keep their meaning.
func (p pointer) remove(root map[string]any) {
	parent, _ := p[:len(p)-1].get(root)
	if fields, ok := parent.(map[string]any); ok {
		delete(fields, p[len(p)-1])
	} else {
		p.set(root, nil)
	}
}

// keep makes body say at p what live says, so that applying body changes nothing there.
func (p pointer) keep(body, live map[string]any) {
	value, found := p.get(live)
	if !found {
		if parent, _ := p[:len(p)-1].get(body); isMap(parent) {
			p.remove(body)
		}
		return
	}
	for depth := 1; depth < len(p); depth++ {
		if _, exists := p[:depth].get(body); !exists {
			if ancestor, _ := p[:depth].get(live); isMap(ancestor) {
				p[:depth].set(body, map[string]any{})
			}
		}
	}
	p.set(body, value)
}

func isMap(value any) bool { _, ok := value.(map[string]any); return ok }

type ignoreRule struct {
	matches func(*unstructured.Unstructured) bool
	paths   []pointer
}

type ignoreRules []ignoreRule

func compileIgnore(rules []fleet.IgnoreRule) ignoreRules {
	compiled := make(ignoreRules, len(rules))
	for i, rule := range rules {
		compiled[i].matches = matcher(rule.Target)
		for _, path := range rule.Paths {
			if p := parsePointer(path); len(p) > 0 {
				compiled[i].paths = append(compiled[i].paths, p)
			}
		}
	}
	return compiled
}

func (rules ignoreRules) pathsFor(object *unstructured.Unstructured) []pointer {
	var paths []pointer
	for _, rule := range rules {
		if rule.matches(object) {
			paths = append(paths, rule.paths...)
		}
	}
	return paths
}

// matcher reads a target as kustomize does: names are anchored regular expressions.
func matcher(target *fleet.Target) func(*unstructured.Unstructured) bool {
	if target == nil {
		target = &fleet.Target{}
	}
	group, version, kind := pattern(target.Group), pattern(target.Version), pattern(target.Kind)
	namespace, name := pattern(target.Namespace), pattern(target.Name)
	byLabel, byAnnotation := selector(target.LabelSelector), selector(target.AnnotationSelector)
	return func(o *unstructured.Unstructured) bool {
		gvk := o.GroupVersionKind()
		return !slices.Contains([]bool{group(gvk.Group), version(gvk.Version), kind(gvk.Kind), namespace(o.GetNamespace()), name(o.GetName())}, false) &&
			byLabel.Matches(labels.Set(o.GetLabels())) && byAnnotation.Matches(labels.Set(o.GetAnnotations()))
	}
}

func pattern(text string) func(string) bool {
	expression, err := regexp.Compile("^(?:" + text + ")$")
	return func(s string) bool { return text == "" || err == nil && expression.MatchString(s) }
}

func selector(text string) labels.Selector {
	parsed, err := labels.Parse(text)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}
