package tutorial

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/lab"
)

// step is a command with the output that a page shows for it, or else a file to write.
type step struct {
	command, shown string
	file, content  string
}

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func readPage(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(lab.Root(t), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// stepsOf reads a page's console blocks, and the YAML blocks whose first line names a file.
func stepsOf(t *testing.T, page string) []step {
	t.Helper()
	var steps []step
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		switch language, body := block[1], block[2]; language {
		case "yaml":
			first, content, _ := strings.Cut(body, "\n")
			if file, named := strings.CutPrefix(first, "# "); named {
				steps = append(steps, step{file: file, content: content})
			}
		case "console":
			if !strings.HasPrefix(body, "$ ") {
				t.Fatalf("this console block does not start with a command:\n%s", body)
			}
			for line := range strings.Lines(body) {
				if command, ok := strings.CutPrefix(line, "$ "); ok {
					steps = append(steps, step{command: strings.TrimSpace(command)})
				} else {
					steps[len(steps)-1].shown += line
				}
			}
		}
	}
	return steps
}

// compare checks output against what the page shows, in which ... stands for any text.
// The width of a gap does not matter, since tables size their columns to their content.
func (s step) compare(output string) error {
	pattern := strings.Join(strings.Fields(regexp.QuoteMeta(s.shown)), `\s*`)
	pattern = `(?s)^\s*` + strings.ReplaceAll(pattern, `\.\.\.`, `.*`) + `\s*$`
	if !regexp.MustCompile(pattern).MatchString(output) {
		return fmt.Errorf("$ %s\nprinted:\n%s\nbut the page shows:\n%s", s.command, output, s.shown)
	}
	return nil
}

// pathWith returns a PATH setting under which a shell finds these programs first.
func pathWith(t *testing.T, programs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, program := range programs {
		if err := os.Symlink(program, filepath.Join(dir, filepath.Base(program))); err != nil {
			t.Fatal(err)
		}
	}
	return "PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH")
}
