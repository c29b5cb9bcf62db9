// Package glob compares patterns for namespace names, in which *, ? and [a-z]
// are wildcards.
package glob

import (
	"path"
	"strings"
)

// ExclaveNamespace is Exclave's own, which no wildcard matches.
const ExclaveNamespace = "exclave-system"

// alphabet is what a namespace's name is made of, in the order that examples prefer.
const alphabet = "xabcdefghijklmnopqrstuvwyz0123456789-"

// Is reports whether a pattern has a wildcard.
func Is(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// Match reports whether a pattern matches a name. A wildcard never matches the
// namespaces of Kubernetes or of Exclave.
func Match(pattern, name string) bool {
	if !Is(pattern) {
		return pattern == name
	}
	matched, _ := path.Match(pattern, name)
	return matched && !Reserved(name)
}

// Reserved reports whether a namespace belongs to Kubernetes or to Exclave.
func Reserved(name string) bool {
	return strings.HasPrefix(name, "kube-") || name == ExclaveNamespace
}

// Common returns a shortest namespace that both patterns match, or "".
func Common(a, b string) string {
	switch {
	case !Is(a) && Match(b, a):
		return a
	case !Is(b) && Match(a, b):
		return b
	case !Is(a) || !Is(b):
		return ""
	}
	startA, startB := a[:strings.IndexAny(a, "*?[")], b[:strings.IndexAny(b, "*?[")]
	if !strings.HasPrefix(startA, startB) && !strings.HasPrefix(startB, startA) {
		return ""
	}
	return search(steps(a), steps(b))
}

// step is one part of a pattern: the characters that it takes, once or any number of times.
type step struct {
	takes   string
	repeats bool
}

func steps(pattern string) []step {
	var all []step
	for pattern != "" {
		length := 1
		if pattern[0] == '[' {
			length = max(strings.IndexByte(pattern, ']')+1, 1)
		}
		part := pattern[:length]
		takes := strings.Map(func(r rune) rune {
			if matched, _ := path.Match(part, string(r)); matched {
				return r
			}
			return -1
		}, alphabet)
		all, pattern = append(all, step{takes, part == "*"}), pattern[length:]
	}
	return all
}

// search walks both patterns at once, breadth first.
func search(a, b []step) string {
	// Two names that got as far in both patterns have the same future, unless one
	// may not end yet or may still become a reserved name.
	type state struct {
		i, j     int
		mayEnd   bool
		reserved string
	}
	type visit struct {
		i, j int
		name string
	}
	var queue []visit
	seen := map[state]bool{}
	var reach func(i, j int, name string)
	reach = func(i, j int, name string) {
		s := state{i: i, j: j, mayEnd: name != "" && !strings.HasSuffix(name, "-")}
		if strings.HasPrefix("kube-", name) || strings.HasPrefix(ExclaveNamespace, name) {
			s.reserved = name
		}
		if seen[s] || name == "-" || name == "kube-" || len(name) > 63 {
			return
		}
		seen[s] = true
		queue = append(queue, visit{i, j, name})
		if i < len(a) && a[i].repeats {
			reach(i+1, j, name)
		}
		if j < len(b) && b[j].repeats {
			reach(i, j+1, name)
		}
	}
	next := func(steps []step, i int) int {
		if steps[i].repeats {
			return i
		}
		return i + 1
	}
	for reach(0, 0, ""); len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		if v.i == len(a) && v.j == len(b) && v.name != "" && !strings.HasSuffix(v.name, "-") && !Reserved(v.name) {
			return v.name
		}
		if v.i == len(a) || v.j == len(b) {
			continue
		}
		for _, r := range a[v.i].takes {
			if strings.ContainsRune(b[v.j].takes, r) {
				reach(next(a, v.i), next(b, v.j), v.name+string(r))
			}
		}
	}
	return ""
}
