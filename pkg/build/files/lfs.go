package files

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// lfsPointer is what Git holds in place of a file that Git LFS stores.
var lfsPointer = regexp.MustCompile(`^version https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n(ext-.*\n)*oid sha256:[0-9a-f]+\r?\nsize \d+`)

// lfsRule is a line of .gitattributes that gives some files a filter, or takes it away.
type lfsRule struct {
	// pattern holds a glob for each part of a path.
	pattern []string
	lfs     bool
}

// inLFS reports whether .gitattributes gives a file to Git LFS. A work tree has
// such a file's content, where the reconciler will find only a pointer.
func (t *Tree) inLFS(name string) bool {
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		for _, rule := range slices.Backward(t.lfsRulesOf(dir)) {
			if matchParts(rule.pattern, strings.Split(strings.TrimPrefix(name, dir+"/"), "/")) {
				return rule.lfs
			}
		}
		if dir == "." {
			return false
		}
	}
}

func (t *Tree) lfsRulesOf(dir string) []lfsRule {
	rules, known := t.lfsRules.Load(dir)
	if !known {
		attributes, _ := t.read(path.Join(dir, ".gitattributes"))
		rules, _ = t.lfsRules.LoadOrStore(dir, parseLFSRules(string(attributes)))
	}
	return rules.([]lfsRule)
}

// parseLFSRules is not go-git's parser, whose matcher panics on a pattern such as "docs/".
func parseLFSRules(attributes string) (rules []lfsRule) {
	for line := range strings.Lines(attributes) {
		words := strings.Fields(line)
		if len(words) < 2 || strings.HasPrefix(words[0], "#") {
			continue
		}
		pattern := strings.NewReplacer("[[:space:]]", " ", "[!", "[^").Replace(words[0])
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		for _, word := range words[1:] {
			if name, _, _ := strings.Cut(strings.TrimLeft(word, "-!"), "="); name == "filter" {
				rules = append(rules, lfsRule{strings.Split(strings.TrimPrefix(pattern, "/"), "/"), word == "filter=lfs"})
			}
		}
	}
	return rules
}

// matchParts matches a path against globs, of which ** stands for any number of parts.
func matchParts(pattern, parts []string) bool {
	// reached[i] is true if the globs so far match the first i parts.
	reached := make([]bool, len(parts)+1)
	reached[0] = true
	for n, glob := range pattern {
		next := make([]bool, len(reached))
		for i := range next {
			switch {
			case glob == "**":
				next[i] = reached[i] && n < len(pattern)-1 || i > 0 && (reached[i-1] || next[i-1])
			case i > 0 && reached[i-1]:
				next[i], _ = path.Match(glob, parts[i-1])
			}
		}
		reached = next
	}
	return reached[len(parts)]
}
