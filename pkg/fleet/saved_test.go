package fleet_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text"
)

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

func link(target string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
}

func mustLoad(t *testing.T, repo fs.FS) *fleet.Fleet {
	t.Helper()
	f, problems := fleet.Load(repo, "./clusters/")
	if len(problems) > 0 {
		t.Fatal(lines(problems))
	}
	return f
}

const baseInCUE = `package fleet
fleet: {metadata: name: "shop", spec: image: "example.com/exclave:v1"}
clusters: hub: {}
clusters: paris: metadata: labels: {region: "eu", zone: "a"}
clusters: ohio: metadata: labels: {region: "us", zone: "b"}
peerings: all: spec: {home: "hub", hosts: names: ["paris", "ohio"]}
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness, content string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(content)
		return encoded
	}
	one := func(name, content string) fstest.MapFS { return fstest.MapFS{"clusters/" + name: file(content)} }
	list := "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(strings.ReplaceAll(base, "\n", "\n  "), "  ---\n  ", "- ")
	documents := strings.Split(base, "---\n")
	want := mustLoad(t, one("fleet.yaml", base))
	for name, repo := range map[string]fstest.MapFS{
		"CRLF":            one("fleet.yaml", strings.ReplaceAll(base, "\n", "\r\n")),
		"byte-order mark": one("fleet.yaml", "\ufeff---\n"+base),
		"UTF-16LE":        one("fleet.yaml", utf16(unicode.LittleEndian, base)),
		"UTF-16BE":        one("fleet.yaml", utf16(unicode.BigEndian, base)),
		"yml":             one("fleet.yml", base),
		"capitals":        one("FLEET.YAML", base),
		"deep, spaces":    one("my sites/eu/the fleet.yaml", base),
		"hidden":          one(".fleet.yaml", base),
		"tab after colon": one("fleet.yaml", strings.ReplaceAll(base, "kind: ", "kind:\t")),
		"empty documents": one("fleet.yaml", "%YAML 1.2\n---\n# note\n---\n"+base+"...\n---\n\n---"),
		"empty keys":      one("fleet.yaml", strings.Replace(base, "metadata: {name: hub}", "metadata:\n  name: hub\n  labels:\nspec:\n  manifests:", 1)),
		"List":            one("fleet.yaml", list),
		"anchors and merges": one("fleet.yaml", strings.NewReplacer(
			"labels: {region: eu, zone: a}", "labels: {<<: [{region: eu}, {region: us, zone: z}], zone: a}",
			"metadata: {name: hub}", "metadata: {name: &n hub}\nspec: {context: *n}").Replace(base)),
		"JSON with tabs": {
			"clusters/fleet.json": file("{\n\t\"apiVersion\": \"exclave.dev/v1alpha1\",\n\t\"kind\": \"Fleet\",\n\t\"metadata\": {\"name\":\"shop\"},\n\t\"spec\": {\"image\": \"example.com\\/exclave:v1\"}\n}"),
			"clusters/rest.yaml":  file(strings.Join(documents[1:], "---\n")),
		},
		"CUE":        one("fleet.cue", baseInCUE),
		"CUE CRLF":   one("fleet.cue", "\ufeff"+strings.ReplaceAll(baseInCUE, "\n", "\r\n")),
		"CUE UTF-16": one("fleet.CUE", utf16(unicode.LittleEndian, baseInCUE)),
		"both":       {"clusters/fleet.yaml": file(base), "clusters/deep/fleet.cue": file(baseInCUE)},
		"backups": {
			"clusters/fleet.yaml": file(base), "clusters/fleet.yaml~": file(base), "clusters/fleet.yaml.bak": file(base), "clusters/fleet.yaml.orig": file(base),
			"clusters/#fleet.yaml#": file(base), "clusters/.#fleet.yaml": link("me@laptop.1234"), "clusters/._fleet.yaml": file("\x00\x05"),
			"clusters/.fleet.yaml.swp": file("\x00"), "clusters/.history/fleet.yaml": file(base), "clusters/README.md": file("# Notes"), "clusters/empty.yaml": file(""),
		},
		"links": {
			"clusters": link("config/prod"), "config/prod/shared": link("../../common"), "config/prod/again.yaml": link("shared/fleet.yaml"),
			"config/prod/loop": link("."), "common/fleet.yaml": file(base),
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, mustLoad(t, repo), cmpopts.IgnoreTypes(text.Position{})); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFilesThatAreRefused(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString(header + "a0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := range 9 {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	for name, test := range map[string]struct {
		file *fstest.MapFile
		want string
	}{
		"alias bomb":     {file(bomb.String()), "limit of 16 MiB"},
		"own anchor":     {file("a: &a [*a]"), "inside its own anchor"},
		"deep":           {file(strings.Repeat("[", 20000)), "limit of 10,000 levels"},
		"large":          {&fstest.MapFile{Data: make([]byte, 64<<20+1)}, "limit of 64 MiB"},
		"no-break space": {file("a: 1\nb:\u00a02\nc: 3\n"), "x.yaml:2:3: this is a no-break space"},
		"JSON comment":   {file("{\n  // note\n  \"a\": {\"b\": 1}\n}"), "x.yaml:2:3: // starts no comment"},
		"Latin-1":        {file("a: 1\n# Z\xfcrich\n"), "x.yaml:2:1: this line is not UTF-8"},
		"link upwards":   {link("../../x.yaml"), "out of the repository"},
		"absolute link":  {link("/x.yaml"), "out of the repository"},
		"dangling link":  {link("gone.yaml"), "cannot follow this symbolic link"},
		"link loop":      {link("x.yaml"), "round in a loop"},
		"pipe":           {&fstest.MapFile{Mode: fs.ModeNamedPipe}, "not a regular file"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := withBase(nil)
			repo["clusters/x.yaml"] = test.file
			if f, problems := fleet.Load(repo, "clusters"); f != nil || len(problems) != 1 || !strings.Contains(lines(problems), test.want) {
				t.Errorf("got %s, want %q", lines(problems), test.want)
			}
		})
	}
}

// os.DirFS follows a link out of its folder, so Load must not ask it to.
func TestNothingIsReadOutsideTheRepository(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{"outside/fleet.yaml": file(base), "repo/keep": file("")}); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("../outside", filepath.Join(root, "repo/clusters")); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{"clusters", "../outside", filepath.Join(root, "outside")} {
		if _, problems := fleet.Load(os.DirFS(filepath.Join(root, "repo")), dir); !strings.Contains(lines(problems), "outside the repository") {
			t.Errorf("%s: %s", dir, lines(problems))
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(base, "")
	f.Add("", baseInCUE)
	f.Add(header+"kind: OffloadPolicy\nmetadata: {name: a}\nspec: {home: hub, namespaces: ['a*', '[a-c]?'], rescheduleAfter: 1h}\n---\n"+
		header+"kind: Guardrail\nmetadata: {name: a}\nspec: {hostsMustMatch: {names: [ohio]}, surviveLossOf: zone}\n", "package fleet\npolicies: [_]: spec: apiAccess: \"Host\"\n")
	f.Fuzz(func(t *testing.T, yaml, cue string) {
		files := map[string]string{"clusters/a.yaml": yaml}
		if cue != "" {
			files["clusters/a.cue"] = cue
		}
		loaded, problems := fleet.Load(withBase(files), "clusters")
		if (loaded == nil) != problems.HasErrors() {
			t.Errorf("fleet = %v beside %v", loaded, problems)
		}
		for _, p := range problems {
			if p.File == "" || p.Line < 1 || strings.ContainsAny(p.Message, "\r\n\x1b") {
				t.Errorf("not one placed line: %#v", p)
			}
		}
	})
}
