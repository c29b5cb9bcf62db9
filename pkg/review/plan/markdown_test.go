package plan

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

func TestMarkdownFitsAComment(t *testing.T) {
	for _, size := range []struct{ groups, objects, risks int }{{1, 50_000, 1}, {5000, 20, 3}, {10, 10, 20_000}} {
		p := &Plan{Base: "main"}
		for i := range size.groups {
			group := Group{Clusters: []string{fmt.Sprint("cluster-", i)}}
			for j := range size.objects {
				group.Objects = append(group.Objects, Change{Action: Add, Kind: "ConfigMap", Name: fmt.Sprint("settings-", j)})
			}
			p.Groups, p.Waves = append(p.Groups, group), append(p.Waves, Wave{i, group.Clusters})
		}
		for i := range size.risks {
			p.Risks = append(p.Risks, Risk{Message: Sentence(fmt.Sprintf("Risk number %d.", i))})
		}
		comment := p.Markdown()
		if len(comment) > 65_536 || !strings.Contains(comment, "shortened") || !strings.Contains(comment, fmt.Sprintf("Risk number %d.", min(size.risks, 1000)-1)) {
			t.Errorf("%+v gave %d bytes:\n%.500s", size, len(comment), comment)
		}
		if strings.Count(comment, "```")%2 != 0 || strings.Count(comment, "<details>") != strings.Count(comment, "</details>") {
			t.Errorf("%+v leaves a block open", size)
		}
	}
}

// outsideCode returns what Markdown would not show as code.
func outsideCode(markdown string) (outside string) {
	open, from := "", 0
	for _, run := range regexp.MustCompile("`+").FindAllStringIndex(markdown, -1) {
		switch ticks := markdown[run[0]:run[1]]; open {
		case "":
			outside, open = outside+markdown[from:run[0]], ticks
		case ticks:
			open, from = "", run[1]
		}
	}
	return outside + markdown[from:]
}

func FuzzNamesStayText(f *testing.F) {
	for _, text := range []string{"@all <img src=x> [a](b) ", "`", "``` \n```\n# ", "\x02\x03\x1b[2J", "</details>"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text += "MARK" + text
		rights := Rights{Subject: Subject{Kind: "User", Name: text}, Gained: true, Namespace: text, Roles: []string{text}, Rules: []Rule{{[]string{text}, []string{text}}}}
		c := &cluster{name: "a", after: &fleet.Cluster{}, Group: Group{Clusters: []string{"a"}, Rights: []Rights{rights}, Objects: []Change{{Action: Prune, Kind: text, Name: text}}}}
		var found risks
		found.ofCluster(c, false)
		p := &Plan{Base: text, Risks: found.list(), Groups: []Group{c.renamed(renaming("a", "<cluster>"))}}
		if comment := p.Markdown(); strings.Contains(outsideCode(comment), "MARK") {
			t.Errorf("a name is outside code in\n%s", comment)
		}
		if lines := strings.Join(p.Text(), ""); strings.ContainsAny(lines, "\n\r\x1b\x01\x02\x03") {
			t.Errorf("a control character is in %q", lines)
		}
	})
}
