package child

import (
	"maps"
	"slices"
	"strconv"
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
			path := []string{"metadata", place, key}
			flaws = slices.Concat(flaws, checkMark(path, key, text), checkOrder(path, key, text))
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

// checkOrder warns of what Argo CD ignores too, since its author counts on an order or a deletion that will not come.
func checkOrder(path []string, key, text string) (flaws []flaw) {
	switch key {
	case "argocd.argoproj.io/sync-wave":
		if _, err := strconv.Atoi(strings.TrimSpace(text)); err != nil {
			flaws = flawAt(path, text, "the sync wave %q is no whole number, and counts as 0", text)
		}
	case ArgoHook + "-delete-policy":
		policies := []string{"BeforeHookCreation", "HookFailed", "HookSucceeded"}
		for policy := range strings.SplitSeq(text, ",") {
			if policy = strings.TrimSpace(policy); policy != "" && !slices.ContainsFunc(policies, func(p string) bool { return strings.EqualFold(p, policy) }) {
				flaws = flawAt(path, text, "there is no hook delete policy %q%s", policy, spelling.Hint(policy, policies))
			}
		}
	}
	for i := range flaws {
		flaws[i].warning = true
	}
	return flaws
}
