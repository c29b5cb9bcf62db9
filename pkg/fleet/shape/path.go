package shape

import "strings"

// Display gives a path as messages show it: fields of the spec go by their own names.
func Display(path string) string { return strings.TrimPrefix(path, "spec.") }

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

func parentOf(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }

// find returns the path of a field of that name which is close to near: below it,
// or else below the nearest of its parents.
func (s *Shape) find(name, near string) string {
	var paths []string
	s.collect(name, "", &paths)
	for ; ; near = parentOf(near) {
		best := ""
		for _, path := range paths {
			if (near == "" || Within(path, near)) && (best == "" || strings.Count(path, ".") < strings.Count(best, ".")) {
				best = path
			}
		}
		if best != "" || near == "" {
			return best
		}
	}
}

func (s *Shape) collect(name, path string, paths *[]string) {
	for _, field := range s.Fields {
		if field.Name == name {
			*paths = append(*paths, join(path, name))
		}
		// Names such as "namespace" in an optional part would be a wild guess.
		if !field.Optional || field.Shape.Name == "Selector" {
			field.Shape.collect(name, join(path, field.Name), paths)
		}
	}
}
