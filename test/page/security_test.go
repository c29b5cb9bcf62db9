package page_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// TestSecurityPageNamesRealTests keeps docs/security.md true as tests are renamed.
func TestSecurityPageNamesRealTests(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(lab.Root(t), "docs", "security.md"))
	must.Succeed(t, err)
	quoted := regexp.MustCompile("`([^`]+)`")
	for line := range strings.Lines(string(page)) {
		cells := strings.Split(line, " | ")
		if len(cells) != 2 || strings.HasPrefix(cells[1], "Test |") {
			continue
		}
		source, named := "", false
		for _, match := range quoted.FindAllStringSubmatch(cells[1], -1) {
			if !strings.HasPrefix(match[1], "Test") {
				source = testSource(t, match[1])
				continue
			}
			named = true
			for i, part := range strings.Split(match[1], "/") {
				if i == 0 && !strings.Contains(source, "func "+part+"(") || i > 0 && !strings.Contains(source, `"`+part+`"`) {
					t.Errorf("there is no %s in the package named before it: %s", match[1], line)
				}
			}
		}
		if !named {
			t.Errorf("no test is named: %s", line)
		}
	}
}

func testSource(t *testing.T, dir string) string {
	files, err := filepath.Glob(filepath.Join(lab.Root(t), dir, "*_test.go"))
	must.Succeed(t, err)
	var source strings.Builder
	for _, file := range files {
		text, err := os.ReadFile(file)
		must.Succeed(t, err)
		source.Write(text)
	}
	return source.String()
}
