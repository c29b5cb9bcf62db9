package lockfile

import (
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/exclave-dev/exclave/test/must"
)

func digestOf(digit string) string { return "sha256:" + strings.Repeat(digit, 64) }

func lockOf(pins ...Pin) Lock {
	lock := Lock{Fleets: []string{"clusters"}, Pins: Pins{}}
	for _, pin := range pins {
		lock.Pins[pin.Source] = pin
	}
	return lock
}

func fixture(t testing.TB) string {
	data, err := os.ReadFile("testdata/v1.lock")
	must.Succeed(t, err)
	return string(data)
}

// The fixture is a file that users have committed. Never change it.
func TestFormatOne(t *testing.T) {
	want := lockOf(
		Pin{Source: Chart("oci://registry.example.com/charts/", "cache", ">=1.2 <2"), Resolved: "1.4.0+build.7", Digest: digestOf("1")},
		Pin{Source: Chart("https://charts.example.com", "web", "1.10"), Resolved: "1.10.3", Archive: "https://files.example.com/web-1.10.3.tgz", Digest: digestOf("2")},
		Pin{Source: File("https://me:secret@example.com/releases/v1/install.yaml"), Digest: digestOf("3")},
		Pin{Source: Git("git@git.example.com:team/base.git", ""), Commit: strings.Repeat("4", 40)},
		Pin{Source: Git("https://git.example.com/team/base.git", "v1.x"), Resolved: "v1.2.0", Commit: strings.Repeat("5", 40)},
		Pin{Source: OCI("oci://registry.example.com/manifests", "latest"), Resolved: "latest", Digest: digestOf("6")},
	)
	text := fixture(t)
	if got := string(want.Format()); got != text {
		t.Errorf("wrote\n%s", got)
	}
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.TrimSpace(text), string(wide)} {
		if got, err := Parse([]byte(saved)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%.20q: got %v, %v", saved, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{"version: 1\n", "version: 2\nmore: 1\n", "newer release"},
		{"version: 1\n", "", "no version"},
		{"digest: sha256:3333", "digest: sha256:../3", "the digest of https://example.com/releases/v1/install.yaml is not valid"},
		{"ref: v1.x", "ref: " + strings.Repeat("a", 40), "the commit of"},
		{"tag: latest", "tga: latest", "line 31 is not as `exclave lock` writes it"},
		{"sources:", "sources: [", "is damaged"},
		{"sources:", "sources:" + strings.Repeat("\n", maxSize), "limit of 8 MiB"},
	} {
		if _, err := Parse([]byte(strings.Replace(fixture(t), test.old, test.new, 1))); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("want %q, got %v", test.want, err)
		}
	}
}

func TestAnyTextIsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "v1", "1", ".", "0", "e3", "x", ":", ": ", " #", "/", "@", "-", "- ", "\"", "'", "\\", "\n", "\t", "é", "😀", "null", "no", "~", "*", "&", "%", "?", "<<<<<<<", "{", " "}
	word := func() (text string) {
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 500 {
		want := lockOf(
			Pin{Source: Chart("https://a/"+word(), word(), word()), Resolved: word(), Archive: word(), Digest: digestOf("1")},
			Pin{Source: Git("a"+word(), word()), Commit: strings.Repeat("1", 40)},
			Pin{Source: OCI("a"+word(), word()), Digest: digestOf("1")},
			Pin{Source: File(word()), Digest: digestOf("1")},
		)
		if got, err := Parse(want.Format()); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, %v from\n%s", got, err, want.Format())
		}
	}
}

func TestMerges(t *testing.T) {
	pin := func(name, digit string) Pin {
		return Pin{Source: Chart("https://charts.example.com", name, "1.x"), Resolved: "1." + digit + ".0", Digest: digestOf(digit)}
	}
	a, c := pin("a", "0"), pin("c", "0")
	for name, test := range map[string]struct {
		ours, theirs, want Lock
		conflict           bool
	}{
		"neighbours move":        {lockOf(pin("a", "1"), c), lockOf(a, pin("c", "2")), lockOf(pin("a", "1"), pin("c", "2")), false},
		"one moves, one is new":  {lockOf(pin("a", "1"), c), lockOf(a, pin("b", "2"), c), lockOf(pin("a", "1"), pin("b", "2"), c), false},
		"both add at one place":  {lockOf(a, pin("b1", "1"), c), lockOf(a, pin("b2", "2"), c), lockOf(a, pin("b1", "1"), pin("b2", "2"), c), true},
		"both move the same one": {lockOf(pin("a", "1"), c), lockOf(pin("a", "2"), c), lockOf(c), true},
	} {
		for _, style := range []string{"--no-diff3", "--diff3"} {
			dir := t.TempDir()
			for file, lock := range map[string]Lock{"ours": test.ours, "base": lockOf(a, c), "theirs": test.theirs} {
				must.Succeed(t, os.WriteFile(filepath.Join(dir, file), lock.Format(), 0o600))
			}
			merge := exec.Command("git", "merge-file", "--stdout", style, "ours", "base", "theirs")
			merge.Dir = dir
			merged, _ := merge.Output()
			if _, err := Parse(merged); errors.Is(err, ErrConflict) != test.conflict {
				t.Errorf("%s: %v in\n%s", name, err, merged)
			}
			if got, err := Settle(merged); err != nil || !maps.Equal(got.Pins, test.want.Pins) {
				t.Errorf("%s: got %v, %v from\n%s", name, got, err, merged)
			}
		}
	}
}

func TestJoin(t *testing.T) {
	for _, test := range [][3]string{
		{"https://host/org/fleet.git", "../lib.git", "https://host/org/lib.git"},
		{"https://host:8443/org/fleet/", "../../other/lib", "https://host:8443/other/lib"},
		{"ssh://git@host:22/org/fleet", "./lib", "ssh://git@host:22/org/fleet/lib"},
		{"git@host:org/fleet.git", "../../other/lib.git", "git@host:other/lib.git"},
		{"https://host/fleet", "../../elsewhere/lib", ""},
	} {
		if got, _ := Join(test[0], test[1]); got != test[2] {
			t.Errorf("%v: got %q", test, got)
		}
	}
}
