package fleet_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// CUE has the last word on each document, so its own words show when a mistake
// went unexplained.
func TestEveryBadValueIsExplained(t *testing.T) {
	data, err := os.ReadFile("testdata/everything/clusters/fleet.yaml")
	if err != nil {
		t.Fatal(err)
	}
	words := regexp.MustCompile(`[\w./*-]+|\[[^][\n]*\]|\{[^{}\n]*\}`).FindAllIndex(data, -1)
	junk := rapid.SampledFrom([]string{"", "{}", "[]", "[{}]", "[null]", "{a: b}", "x", "X Y", "a", "hub", "-1", "0", "1e30", "99999999999999999999", "0.5", "true", `""`, "name", "spec", "999999h999999h999999h"})
	internals := regexp.MustCompile(`#[A-Z]|_\|_|disjunction|conflicting values|not allowed|incomplete value|cue:|json:|%!`)
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.SampledFrom(words).Draw(t, "word")
		text := fmt.Sprintf("%s%s%s", data[:word[0]], junk.Draw(t, "junk"), data[word[1]:])
		repo := fstest.MapFS{"clusters/fleet.yaml": file(text)}
		if rapid.Bool().Draw(t, "with CUE") {
			repo["clusters/empty.cue"] = file("package fleet\n")
		}
		f, problems := fleet.Load(repo, "clusters")
		if (f == nil) != problems.HasErrors() || internals.MatchString(lines(problems)) || strings.Contains(lines(problems), "empty.cue") {
			t.Fatalf("in place of %s:\n%s", data[word[0]:word[1]], lines(problems))
		}
	})
}
