package page_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```$")
	localLink   = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\p{L}\p{N} _-]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	root := os.DirFS(lab.Root(t))
	for _, name := range pages(t, root, "*.md", "docs/*.md", "examples/*.md", "examples/*/*.md") {
		for _, link := range localLink.FindAllStringSubmatch(prose(t, root, name), -1) {
			file, anchor, _ := strings.Cut(link[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			info, err := fs.Stat(root, target)
			if err != nil {
				t.Errorf("%s links to %s: %v", name, link[1], err)
				continue
			}
			if info.IsDir() {
				target = path.Join(target, "README.md")
			}
			if anchor != "" && !slices.Contains(anchors(prose(t, root, target)), anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", name, link[1], target)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	root := os.DirFS(lab.Root(t))
	_, contents, _ := strings.Cut(prose(t, root, "README.md"), "\n## The manual\n")
	for _, name := range pages(t, root, "docs/*.md") {
		if !strings.Contains(contents, "]("+name+")") {
			t.Errorf("the README's table of pages lacks %s", name)
		}
	}
}

func pages(t *testing.T, root fs.FS, patterns ...string) (names []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, err := fs.Glob(root, pattern)
		must.Succeed(t, err)
		if len(matches) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		names = append(names, matches...)
	}
	return names
}

// prose leaves out a page's code blocks, whose comments look like headings.
func prose(t *testing.T, root fs.FS, name string) string {
	t.Helper()
	text, err := fs.ReadFile(root, name)
	must.Succeed(t, err)
	return codeBlock.ReplaceAllString(string(text), "")
}

// anchors names a page's headings as GitHub does.
func anchors(text string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}
