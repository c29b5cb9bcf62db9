package glob

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCommon(t *testing.T) {
	for _, test := range [][3]string{
		{"web", "web", "web"}, {"web", "api", ""}, {"team-*", "*-prod", "team-prod"}, {"a*", "b*", ""}, {"*a", "*b", ""},
		{"*", "kube-system", ""}, {"kube-*", "*", ""}, {"k*", "*-system", "k-system"}, {"kube*", "????-*", ""},
		{"exclave-syste?", "*m", ""}, {"[a-c]1", "[c-e]?", "c1"}, {"[^a]", "a*", ""}, {"a-*", "a?", ""}, {"kube-system", "kube-system", "kube-system"},
	} {
		if got := Common(test[0], test[1]); got != test[2] {
			t.Errorf("Common(%q, %q) = %q, want %q", test[0], test[1], got, test[2])
		}
	}
}

func TestCommonAndIndexAgreeWithMatch(t *testing.T) {
	pattern := rapid.StringMatching(`([ab*?]|\[ab\])([-ab*?]{0,2}[ab*?])?`)
	rapid.Check(t, func(t *rapid.T) {
		a, others := pattern.Draw(t, "a"), rapid.SliceOfN(pattern, 1, 8).Draw(t, "others")
		names := rapid.SliceOfN(rapid.StringMatching(`[ab]([-ab]{0,3}[ab])?`), 30, 30).Draw(t, "names")
		var index Index[int]
		var want, got []int
		for i, b := range others {
			index.Add(b, i)
			both := func(name string) bool { return Match(a, name) && Match(b, name) }
			switch example := Common(a, b); {
			case example == "" && slices.ContainsFunc(names, both):
				t.Fatalf("%q and %q do overlap", a, b)
			case example != "" && (!both(example) || strings.Trim(example, "-") != example):
				t.Fatalf("%q is no example for %q and %q", example, a, b)
			case example != "":
				want = append(want, i)
			}
		}
		for i := range index.Overlapping(a) {
			got = append(got, i)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("the index gives %v, want %v", got, want)
		}
	})
}

func TestRegexpAgreesWithMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`([-ab1*?]|\[\^?(a|ab|a-c|0-9|-a|b-a)\]){1,4}`).Draw(t, "pattern")
		expression := regexp.MustCompile(Regexp(pattern))
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[-abc1]{1,4}`), 50, 50).Draw(t, "names") {
			if expression.MatchString(name) != Match(pattern, name) {
				t.Fatalf("%q and %s differ on %q", pattern, expression, name)
			}
		}
	})
}

func FuzzCommon(f *testing.F) {
	f.Add("team-*", "*-[a-p]ro?")
	f.Fuzz(func(t *testing.T, a, b string) {
		if len(a) > 63 || len(b) > 63 || strings.Contains(a+b, `\`) {
			t.Skip("the schema refuses it")
		}
		if example := Common(a, b); example != "" && (!Match(a, example) || !Match(b, example)) {
			t.Errorf("%q is no example", example)
		}
	})
}
