package child

import (
	"maps"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

// markValues lists what each of Exclave's own marks may say, by its name after the prefix.
// The first value is the one that asks for something; a second states the default.
var markValues = map[string][]string{
	"prune":     {"disabled", "enabled"},
	"reconcile": {"disabled", "enabled"},
	"apply":     {"IfNotPresent"},
	"recreate":  {"enabled"},
}

// checkMarks finds a misspelt mark, which would leave an object without the protection that its author meant it to have.
func checkMarks(value map[string]any) (flaws []flaw) {
	for _, place := range []string{"labels", "annotations"} {
		texts := mapAt(value, "metadata", place)
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			text, _ := texts[key].(string)
			flaws = append(flaws, checkMark([]string{"metadata", place, key}, key, text)...)
		}
	}
	return flaws
}

func checkMark(path []string, key, text string) []flaw {
	name, ours := strings.CutPrefix(strings.ToLower(key), contract.KeyPrefix)
	if !ours {
		return nil
	}
	meant := spelling.Nearest(name, slices.Sorted(maps.Keys(markValues)))
	switch values := markValues[meant]; {
	case meant == "":
		return nil
	case key != contract.KeyPrefix+meant:
		return flawAt(path, text, "there is no mark %s; did you mean %q?", key, contract.KeyPrefix+meant)
	case !slices.ContainsFunc(values, func(v string) bool { return strings.EqualFold(v, text) }):
		return flawAt(path, text, "the mark %s is %q, and must be %s%s", key, text, strings.Join(values, " or "), spelling.Hint(text, values))
	default:
		return nil
	}
}
