package explain

import (
	"encoding/xml"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func all(*fleet.Cluster) bool { return true }

func TestGolden(t *testing.T) {
	for dir, namespace := range map[string]string{"testdata/shops": "checkout", "testdata/chain": "web"} {
		f, problems := fleet.Load(os.DirFS(dir), "clusters")
		if f == nil {
			t.Fatal(problems)
		}
		topology, routes := Topology(f, all), ForNamespace(f, namespace, all)
		for name, got := range map[string]string{
			"topology.txt": topology.Text(), "topology.mmd": topology.Mermaid(), "topology.svg": topology.SVG(),
			"namespace.txt": routes.Text(), "namespace.mmd": routes.Picture().Mermaid(),
		} {
			if *update {
				if err := os.WriteFile(dir+"/"+name, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, _ := os.ReadFile(dir + "/" + name)
			if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("%s/%s: %s", dir, name, diff)
			}
		}
	}
}

func load(t *testing.T, file, text string) *fleet.Fleet {
	t.Helper()
	const start = "package fleet\nimport \"list\"\nfleet: {metadata: name: \"f\", spec: image: \"i\"}\n"
	f, problems := fleet.Load(fstest.MapFS{"clusters/" + file: {Data: []byte(start + text)}}, "clusters")
	if f == nil {
		t.Fatal(problems)
	}
	return f
}

func TestLargeFleetsStaySmall(t *testing.T) {
	for name, each := range map[string]string{
		"a peering each": `clusters: hub: {}
			peerings: "p\(i)": spec: {home: "hub", hosts: names: ["c\(i)"]}
			policies: "p\(i)": spec: {home: "hub", namespaces: ["n\(i)"], hosts: names: ["c\(i)"]}`,
		"a ring": `peerings: "p\(i)": spec: {home: "c\(i)", hosts: names: ["c\(mod(i+1, 300))"]}
			policies: "p\(i)": spec: {home: "c\(i)", namespaces: ["n1"]}`,
		"a mesh":   `if i < 20 {peerings: "p\(i)": spec: {home: "c\(i)", hosts: {}}}`,
		"no links": ``,
	} {
		f := load(t, "f.cue", fmt.Sprintf("for i in list.Range(0, 300, 1) {\nclusters: \"c\\(i)\": {}\n%s\n}", each))
		if p := Topology(f, all); len(p.boxes) > mostBoxes || len(p.arrows) > mostArrows {
			t.Errorf("%s: %d boxes and %d arrows", name, len(p.boxes), len(p.arrows))
		}
		if p := ForNamespace(f, "n1", all).Picture(); len(p.arrows) > 2*mostArrows {
			t.Errorf("%s: %d arrows for one namespace", name, len(p.arrows))
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	f := load(t, "a\"]<b>&`\n\x1b*.cue", `for name in list.Concat([["a", "b", "c"]]) {clusters: (name): {}}
		peerings: p: spec: {home: "a", hosts: names: ["b"]}
		policies: p: spec: {home: "a", namespaces: ["web"]}`)
	routes := ForNamespace(f, "web", all)
	if text := routes.Text(); strings.Contains(text, "\x1b") || strings.Contains(text, "`\n") {
		t.Errorf("text has control characters: %q", text)
	}
	if mermaid := routes.Picture().Mermaid(); !strings.Contains(mermaid, "a#34;#93;#60;b#62;#38;#96;#92;n#92;x1b#42;.cue") {
		t.Errorf("Mermaid has markup: %s", mermaid)
	}
	var svg struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(routes.Picture().SVG()), &svg); err != nil || !strings.Contains(strings.Join(svg.Text, ""), "a\"]<b>&`") {
		t.Errorf("SVG has the text %q: %v", svg.Text, err)
	}
}
